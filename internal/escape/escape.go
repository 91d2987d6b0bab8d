// Package escape makes visible the characters that a terminal or a browser would obey.
package escape

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Append appends src to dst, with control characters and those that reorder text as
// JSON escapes, but for the characters of keep. JSON stays valid and keeps its value.
func Append(dst, src []byte, keep string) []byte {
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
