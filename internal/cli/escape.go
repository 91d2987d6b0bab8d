package cli

import (
	"io"

	"github.com/reboundq/rebound/internal/escape"
)

// Escape returns s as one line that a terminal only displays: control characters
// and those that reorder text become JSON escapes.
func Escape(s string) string {
	return string(escape.Append(nil, []byte(s), ""))
}

// escaper escapes whole records of an encoder that has itself escaped the
// newlines and tabs in task text.
type escaper struct{ w io.Writer }

func (e escaper) Write(p []byte) (int, error) {
	if _, err := e.w.Write(escape.Append(make([]byte, 0, len(p)), p, "\n\t")); err != nil {
		return 0, err
	}
	return len(p), nil
}
