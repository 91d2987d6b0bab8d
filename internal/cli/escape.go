package cli

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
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

var (
	urlPattern = regexp.MustCompile(`://[^\s"]+`)
	// secretive finds a URL, or the login or query of one that has lost its scheme.
	secretive = regexp.MustCompile(`(?s)://|:.*@|\?.*=`)
)

// hideSecrets takes out of text each of args that may hold a password, and all
// but the scheme of any other URL. A mistyped one cannot be taken apart safely.
func hideSecrets(text string, args []string) string {
	for _, arg := range args {
		if _, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if secretive.MatchString(arg) {
			text = strings.NewReplacer(strconv.Quote(arg), `"…"`, arg, "…").Replace(text)
		}
	}
	return urlPattern.ReplaceAllString(text, "://…")
}
