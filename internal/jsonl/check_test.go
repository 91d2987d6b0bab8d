package jsonl_test

import (
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/jsonl"
)

func TestCheckNamesTheLineOfAMistakeInTextOfSeveral(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2\n}\n":  "line 3: invalid character",
		"{\r\n\"a\": 1,\r\nb: 2\r\n}": "line 3: invalid character 'b'",
		"{\n\"a\": 1\n":               "line 2: unexpected end",
		"{a}\n":                       "invalid character 'a'",
		"\"\xff\"":                    "it is not valid UTF-8",
	} {
		if err := jsonl.Check([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
