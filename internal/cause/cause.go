// Package cause reduces an error's text to what stays the same each time the
// same thing goes wrong, so that dead tasks and alerts can be grouped by it.
//
// Ids, numbers, addresses and times each become "*". They share one mark since
// a random id is sometimes all digits, and must not make a cause of its own
// then. A status code stays: HTTP 404 and HTTP 503 need different mends.
package cause

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const mark = '*'

// Fold returns errorText on one line, with its variable parts replaced by "*"
// and without a Go stack trace.
func Fold(errorText string) string {
	return string(appendFolded(nil, errorText))
}

// ID returns eight characters that are the same for all texts that fold alike.
// It is stored with dead tasks, so a change to the folding rules splits a cause
// into the tasks that died before it and those that died after.
func ID(errorText string) string {
	var folded [256]byte
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxhash.Sum64(appendFolded(folded[:0], errorText)))
	return hex.EncodeToString(sum[:4])
}

// appendFolded is one pass without regular expressions, because it runs at
// every death.
func appendFolded(out []byte, text string) []byte {
	text, _, _ = strings.Cut(text, "\ngoroutine ")
	text = strings.TrimSpace(text)
	previous := "" // the last token but a filler that stayed, if none has been folded since
	for text != "" {
		if n := blobLen(text); n > 0 {
			out, text, previous = appendMark(out), text[n:], ""
			continue
		}
		n := tokenLen(text)
		if n == 0 {
			out = appendSeparator(out, text[0])
			text = text[1:]
			continue
		}
		token, rest := text[:n], text[n:]
		text = rest
		if keep := stablePrefix(previous, token, rest); keep < n {
			out = appendMark(append(out, token[:keep]...))
			previous = ""
			continue
		}
		out = append(out, token...)
		if !isFiller(token) {
			previous = token
		}
	}
	return out
}

// appendSeparator turns each run of white space into one space.
func appendSeparator(out []byte, c byte) []byte {
	if c > ' ' {
		return append(out, c)
	}
	if len(out) == 0 || out[len(out)-1] == ' ' {
		return out
	}
	return append(out, ' ')
}

// appendMark joins neighbouring marks, so that a date, or a list of ids of any
// length, is one.
func appendMark(out []byte) []byte {
	end := len(out)
	for end > 0 && strings.IndexByte(" ,:/+->", out[end-1]) >= 0 {
		end--
	}
	if end > 0 && out[end-1] == mark {
		return out[:end]
	}
	return append(out, mark)
}
