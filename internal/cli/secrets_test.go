package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMisplacedArgumentIsQuotedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{
		"redis://:hunter@h", "app:hunter@h:6379", "h/hook?token=hunter", `redis://:a"hunter@h`, "redis://:a hunter@h",
	} {
		for _, typed := range []string{arg, "--url=" + arg} {
			text := hideSecrets(fmt.Sprintf("unexpected %s, or %q, after dead", arg, arg), []string{"dead", typed})
			if strings.Contains(text, "hunter") || !strings.HasSuffix(text, "after dead") {
				t.Errorf("%s gives %s", typed, text)
			}
		}
	}
}
