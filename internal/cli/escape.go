package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns s as one line that a terminal only displays: control characters
// and those that reorder text become JSON escapes.
func Escape(s string) string {
	return string(appendEscaped(nil, []byte(s), ""))
}

// appendEscaped leaves the characters of keep alone. JSON stays valid and keeps its value.
func appendEscaped(dst, src []byte, keep string) []byte {
	for len(src) > 0 {
		plain := 0
		for plain < len(src) && src[plain] >= ' ' && src[plain] <= '~' {
			plain++
		}
		if dst, src = append(dst, src[:plain]...), src[plain:]; len(src) == 0 {
			break
		}
		r, size := utf8.DecodeRune(src)
		src = src[size:]
		switch {
		case strings.ContainsRune(keep, r), !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			dst = utf8.AppendRune(dst, r)
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
	}
	return dst
}

// escaper escapes whole records of an encoder that has itself escaped the
// newlines and tabs in task text.
type escaper struct{ w io.Writer }

func (e escaper) Write(p []byte) (int, error) {
	if _, err := e.w.Write(appendEscaped(make([]byte, 0, len(p)), p, "\n\t")); err != nil {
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
