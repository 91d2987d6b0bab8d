package cause

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// statusHints are parts of the words that stand beside an HTTP status.
var statusHints = []string{"status", "code", "http", "err", "fail", "respon", "return", "answer", "repl", "receiv", "got"}

// isFiller knows the words that may stand between a hint and its number.
func isFiller(token string) bool {
	return slices.Contains([]string{"with", "was", "is", "of", "a", "an"}, token)
}

// isCode reports whether number says what went wrong, by the word before it or,
// as in "503 Service Unavailable", the words after it.
func isCode(previous, number, rest string) bool {
	if previous == "SQLSTATE" {
		return len(number) == 5
	}
	if len(number) > 3 || span(number, isDigit) < len(number) {
		return false
	}
	code, _ := strconv.Atoi(number)
	phrase := http.StatusText(code)
	if phrase != "" && len(rest) > len(phrase) && strings.EqualFold(rest[1:1+len(phrase)], phrase) {
		return true
	}
	previous = strings.ToLower(previous)
	switch previous {
	case "status", "code", "statuscode", "status_code", "http_status", "exit", "errno", "signal",
		"http", "http/1.0", "http/1.1", "http/2", "http/2.0":
		return true
	}
	if code < 400 || phrase == "" {
		return false
	}
	next := ""
	if strings.HasPrefix(rest, " ") {
		next = rest[1 : 1+span(rest[1:], isLower)]
	}
	switch next {
	case "status", "error", "response":
		return true
	case "", "for", "from", "on", "at", "in", "to", "with", "and", "after", "while", "when", "instead":
		return slices.ContainsFunc(statusHints, func(hint string) bool { return strings.Contains(previous, hint) })
	}
	return false // "returned 503 rows" is a count
}
