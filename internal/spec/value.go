package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/reboundq/rebound/internal/store"
)

// EncodeValue stores a result or an answer as a payload would be: a []byte or
// json.RawMessage untouched, and anything else as JSON. A nil any is no value.
func EncodeValue(value any) (store.Value, error) {
	var (
		data   []byte
		binary bool
		err    error
	)
	switch v := value.(type) {
	case nil:
		return "", nil
	case []byte:
		data, binary = v, true
	case json.RawMessage:
		if data = v; v == nil {
			return "", nil
		}
		if len(v) <= store.MaxPayload && !json.Valid(v) {
			return "", fmt.Errorf("is not JSON: %w", json.Unmarshal(v, new(json.RawMessage)))
		}
	default:
		if data, err = json.Marshal(v); err != nil {
			return "", fmt.Errorf("cannot be encoded: %w", err)
		}
	}
	if len(data) > store.MaxPayload {
		return "", fmt.Errorf("is %d bytes, and the limit is %d (8 MiB)", len(data), store.MaxPayload)
	}
	return store.NewValue(data, binary), nil
}

// DecodeValue reads a value into an R. No value gives the zero R. Bytes that are
// not JSON fit a []byte or a string.
func DecodeValue[R any](data []byte, binary bool) (value R, err error) {
	switch into := any(&value).(type) {
	case *[]byte:
		*into = data
		return value, nil
	case *string:
		if binary {
			*into = string(data)
			return value, nil
		}
	}
	switch {
	case binary:
		err = errors.New("it is not JSON")
	case data != nil:
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		err = fmt.Errorf("the result does not fit %T: %w", value, err)
	}
	return value, err
}

// Branch returns what a flow's conditions compare of a value, in one spelling: what
// its Branch method returns, or else its JSON. Bytes count as a string, without
// the space around them. It is "" for none, or for one longer than a name.
func Branch(value any, stored store.Value) string {
	var plain any
	switch chooser, chooses := value.(interface{ Branch() string }); {
	case chooses:
		plain = chooser.Branch()
	case stored.Size() > 4*MaxName:
		return ""
	case stored.Binary():
		plain = strings.TrimSpace(string(stored.Data()))
	default:
		decoder := json.NewDecoder(bytes.NewReader(stored.Data()))
		if decoder.UseNumber(); decoder.Decode(&plain) != nil {
			return ""
		}
	}
	branch, err := json.Marshal(plain)
	if err != nil || len(branch) > MaxName {
		return ""
	}
	return string(branch)
}
