package cli

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/alecthomas/kong"

	"github.com/reboundq/rebound/internal/duration"
)

var errEmpty = errors.New("the value is empty")

// mappers make an empty value bad usage in every flag and argument. It is usually
// an unset shell variable, and must not turn a filter into "everything".
func mappers() []kong.Option {
	return []kong.Option{kong.KindMapper(reflect.String, kong.MapperFunc(decodeString))}
}

func decodeString(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() || !token.IsValue() {
		return fmt.Errorf("expected a value but got %q", token)
	}
	if token.String() == "" {
		return errEmpty
	}
	target.SetString(token.String())
	return nil
}

// refuseEmptyLists covers repeatable flags, where kong drops an empty value.
func refuseEmptyLists(command *kong.Context) error {
	for _, step := range command.Path {
		if step.Flag != nil && step.Flag.IsSlice() && step.Flag.Target.Len() == 0 {
			return fmt.Errorf("%s: %w", step.Flag.ShortSummary(), errEmpty)
		}
	}
	return nil
}

// Duration is a length of time in a flag or a file. It is a struct because a TOML
// decoder would fill an integer type from "grace = 30", in nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := duration.Parse(string(text))
	if err == nil {
		d.Duration = parsed
	}
	return err
}

// Time is a moment in a flag or a file: RFC 3339, or a date with an optional
// time of day in the local zone.
type Time struct{ time.Time }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Time) UnmarshalText(text []byte) error {
	for _, layout := range []string{
		time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", time.DateTime,
		"2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly,
	} {
		if parsed, err := time.ParseInLocation(layout, string(text), time.Local); err == nil {
			t.Time = parsed
			return nil
		}
	}
	return fmt.Errorf("%q is not a time such as 2030-01-31T09:00:00Z, \"2030-01-31 09:00\" or 2030-01-31", text)
}
