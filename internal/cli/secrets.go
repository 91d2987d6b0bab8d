package cli

import (
	"regexp"
	"strconv"
	"strings"
)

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
