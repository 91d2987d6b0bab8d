package cli

import (
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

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

// Shorten cuts s to at most width characters, for a table cell.
func Shorten(s string, width int) string {
	if utf8.RuneCountInString(s) <= width {
		return s
	}
	return fmt.Sprintf("%.*s…", width-1, s)
}

var urlPattern = regexp.MustCompile(`://[^\s"]+`)

// hideURLs keeps only the scheme of each URL, since a mistyped one cannot be taken apart safely.
func hideURLs(text string) string {
	return urlPattern.ReplaceAllString(text, "://…")
}
