package cause

import "strings"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isAlnum(c byte) bool { return isLower(c) || isDigit(c) || isUpper(c) }
func isHex(c byte) bool   { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isJoiner(c byte) bool {
	return c == '.' || c == '-' || c == '_' || c == ':' || c == '@' || c == '+'
}

// span counts the leading bytes of s that satisfy ok.
func span(s string, ok func(byte) bool) int {
	n := 0
	for n < len(s) && ok(s[n]) {
		n++
	}
	return n
}

func count(s string, ok func(byte) bool) (n int) {
	for i := range len(s) {
		if ok(s[i]) {
			n++
		}
	}
	return n
}

// tokenLen measures the token at the start of s, or returns 0 at a separator.
// A token is a URL, a bracketed IPv6 address, or words joined by punctuation,
// such as a UUID, a host and port or a timestamp.
func tokenLen(s string) int {
	if s[0] == '[' {
		n := 1 + span(s[1:], func(c byte) bool { return isAlnum(c) || c == ':' || c == '.' || c == '%' })
		if strings.HasPrefix(s[n:], "]") && strings.Count(s[:n], ":") > 1 {
			return n + 1
		}
		return 0
	}
	n := span(s, isAlnum)
	if n == 0 && (s[0] != '-' || len(s) == 1 || !isDigit(s[1])) {
		return 0
	}
	if strings.HasPrefix(s[n:], "://") {
		end := span(s, func(c byte) bool { return c > ' ' && c != '"' && c != '\'' && c != '>' })
		return len(strings.TrimRight(s[:end], ".,:;)"))
	}
	if s[:n] == "HTTP" && strings.HasPrefix(s[n:], "/") {
		return n + 1 + span(s[n+1:], func(c byte) bool { return isDigit(c) || c == '.' })
	}
	for {
		joiners := span(s[n:], isJoiner)
		if strings.HasPrefix(s[n:], "µs") {
			joiners = len("µ")
		}
		word := span(s[n+joiners:], isAlnum)
		if word == 0 {
			return n
		}
		n += joiners + word
	}
}

// blobLen measures a long id in base64 at the start of s, whose punctuation would
// otherwise part it into tokens that pass for words.
func blobLen(s string) int {
	n := span(s, func(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '-' || c == '_' })
	if n < 20 || !strings.ContainsAny(s[:n], "0123456789") || min(count(s[:n], isUpper), count(s[:n], isLower))*5 < n {
		return 0
	}
	return n + span(s[n:], func(c byte) bool { return c == '=' })
}

// stablePrefix says how many leading bytes of token belong to the cause.
func stablePrefix(previous, token, rest string) int {
	letters := span(token, func(c byte) bool { return !isDigit(c) })
	switch {
	case isAddress(token):
		return 0
	case letters == len(token):
		if isCalendarWord(token) || looksRandom(token) {
			return 0
		}
		return len(token)
	case isTerm(token), letters == 0 && isCode(previous, token, rest),
		letters > 0 && isCode(strings.TrimRight(token[:letters], ":_-"), token[letters:], rest):
		return len(token)
	default:
		return labelLen(token)
	}
}

// isAddress knows the addresses that may hold no digit.
func isAddress(token string) bool {
	if span(token, isAlnum) == len(token) {
		return false
	}
	if token[0] == '[' || strings.Contains(token, "://") || strings.Contains(token, "@") {
		return true
	}
	// Any dotted name could be a host, but most are fields, files or kinds.
	switch token[strings.LastIndexByte(token, '.')+1:] {
	case "com", "net", "org", "edu", "gov", "io", "co", "dev", "app", "ai", "cloud",
		"uk", "de", "fr", "nl", "eu", "us", "ca", "au", "jp", "cn", "br", "ru",
		"local", "internal", "example", "test", "invalid":
		return true
	}
	return false
}

func isCalendarWord(token string) bool {
	switch token {
	case "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "AM", "PM", "UTC", "GMT",
		"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec":
		return true
	}
	return false
}

// looksRandom spots the generated ids that happen to hold no digit: hex, or
// letters with too many capitals and too few vowels to be a name in CamelCase.
func looksRandom(token string) bool {
	if len(token) < 7 {
		return false
	}
	if span(token, isHex) == len(token) {
		return true
	}
	token = token[strings.LastIndexAny(token, "_.:")+1:]
	upper, vowels := count(token, isUpper), count(token, func(c byte) bool { return strings.IndexByte("aeiou", c|0x20) >= 0 })
	if upper == len(token) {
		return len(token) >= 20
	}
	return len(token) >= 10 && upper*4 >= len(token) && vowels*3 < len(token)
}

// isTerm knows the common names that hold a digit and do not vary.
func isTerm(token string) bool {
	switch token {
	case "x509", "utf8", "utf-8", "UTF-8", "base64", "sha256", "md5", "s3", "S3", "http2", "oauth2",
		"HTTP/1.0", "HTTP/1.1", "HTTP/2", "HTTP/2.0", "int32", "int64", "uint32", "uint64", "float32", "float64":
		return true
	}
	return false
}

// labelLen measures the plain words that lead an id, as in "order-1234".
func labelLen(token string) int {
	if strings.ContainsFunc(token, func(r rune) bool { return r == '.' || 'A' <= r && r <= 'Z' }) {
		return 0
	}
	n := 0
	for {
		word := span(token[n:], isLower)
		if word < 2 || span(token[n:], isHex) >= word || n+word == len(token) || !isJoiner(token[n+word]) {
			return n
		}
		n += word + 1
	}
}
