package dlq

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/jsonl"
)

// listingOnly are the fields that a listing's JSON has and an export does not. An
// import passes over them in a listing. Anywhere else they are someone's edit,
// which would have no effect.
var listingOnly = []string{
	"state", "original_payload", "retry_count", "max_retries", "timeout_ms", "policy", "replays", "enqueued_at",
	"due_at", "worker", "flow", "step", "cycle_count", "progress", "ended_at", "result", "result_encoding",
}

// parseLine refuses an unknown field, and explains a mistake in the file's terms.
func parseLine(data []byte) (*line, error) {
	switch data[0] {
	case '{':
	case '[':
		return nil, fmt.Errorf("not a JSON object (%s)", jsonl.ArrayHint)
	default:
		return nil, errors.New("not a JSON object (an export has one task a line)")
	}
	if l := new(line); decodeStrictly(data, l) == nil {
		return l, nil
	}

	// The decoder does not always say which field it refused, so each is tried alone.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, fmt.Errorf("not JSON: %w (an export has one task a line)", err)
	}
	l, listed := new(line), fields["state"] != nil && fields["record"] == nil
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(listingOnly, name) {
			if listed {
				continue
			}
			return nil, fmt.Errorf("the field %q cannot be set by an import", name)
		}
		key, _ := json.Marshal(name) // Text always encodes.
		if err := decodeStrictly(fmt.Appendf(nil, "{%s:%s}", key, fields[name]), l); err != nil {
			return nil, explainField(name, err)
		}
	}
	return l, nil
}

func decodeStrictly(data []byte, l *line) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(l)
	if err == nil && decoder.InputOffset() < int64(len(data)) {
		return errors.New("more than one value")
	}
	return err
}

const aTime = "a time such as 2030-01-31T09:00:00Z"

// explainField rewords the decoder's error, which speaks of Go's types.
func explainField(name string, err error) error {
	if wrong, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return fmt.Errorf("%q: %w", name, wrong)
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%q: %.64q is not %s", name, wrong.Value, aTime)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q: expected %s, not this %s", wrong.Field, jsonType(wrong.Type), wrong.Value)
	}
	if unknown, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("unknown field %.100s", unknown)
	}
	return fmt.Errorf("%q: %w", name, err)
}

func jsonType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return aTime
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Map, kind == reflect.Struct:
		return "an object"
	case t == reflect.TypeFor[[]byte]():
		return "a string in base64"
	case kind == reflect.Slice:
		return "an array"
	default:
		return "a whole number"
	}
}
