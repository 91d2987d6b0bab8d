package main

import (
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cli"
)

func TestABadValueInTheFileIsNamedByLineAndKeyInTheFilesOwnWords(t *testing.T) {
	t.Parallel()
	const unquoted = ": the value is not valid; text, a duration or a rate needs quotes"
	for text, want := range map[string]string{
		"concurrency = 30\ngrace = 30\nlease = 30": `line 2: grace: "30" is not a duration such as 500ms, 30s, 1h30m or 7d, in quotes`,
		"\r\ngrace=1.5 # seconds\r\n":              `line 2: grace: "1.5" is not a duration`,
		"grace = true":                             `line 1: grace: "true" is not a duration`,
		"concurrency\u00a0= 5":                     "line 1: it has a no-break space",
		"concurrency = 5\u00a0":                    "line 1: it has a no-break space",
		"grace = 30s # a\u00a0b":                   "line 1: grace" + unquoted,
		"grace = 30s":                              "line 1: grace" + unquoted,
		"redis = redis://:secret@host":             "line 1: redis" + unquoted,
		"[retention]\n  max_age = 30d":             "line 2: max_age" + unquoted,
		"[[queue]]\n[queue.limits]\nrate = 100/m":  "line 3: rate" + unquoted,

		"[[queue]]\nlimits = { per_key = 1, rate = 100/s }":              "line 2: rate" + unquoted,
		"[[queue]]\nlimits = { rate = 100, per_key = 1 }":                `line 2: rate: "100" is not a rate`,
		"[[queue]]\nlimits = { per_key = 5, rate = 5 }":                  `line 2: rate: "5" is not a rate`,
		"[[queue]]\nlimits = { rate = 5, per_key = 5 }":                  `line 2: rate: "5" is not a rate`,
		"[[handler]]\nexec = \"\"\"\n\ntimeout = 5\n\"\"\"\ntimeout = 5": `line 6: timeout: "5" is not a duration`,
		`name = "a, secret = 1" x`:                                       "line 1: expected newline",

		"grace = [1]":              `line 1: grace: expected a duration such as "30s", not this array`,
		`factor = "2"`:             "line 1: factor: expected a number, not this string",
		"alerts = 3":               "line 1: alerts: expected a table, not this integer",
		"[[alerts]]":               "line 1: alerts: expected one [table], not [[tables]]",
		"[alerts]\nemails = 'a@b'": "line 2: alerts.emails: expected a list of strings, not this string",
		"queue = 'mail'":           "line 1: queue: expected [[tables]], not this string",
	} {
		err := decode([]byte(text), new(cli.Connection), new(command))
		if err == nil {
			t.Errorf("%q is accepted", text)
		} else if got := explain("f", []byte(text), err).Error(); !strings.HasPrefix(got, "f, "+want) || strings.Contains(got, "secret") {
			t.Errorf("%q:\ngot  %s\nwant f, %s", text, got, want)
		}
	}
}
