package repotest_test

import (
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/redistest"
)

// run returns all that the program in dir prints.
func run(t *testing.T, dir, name string) string {
	t.Helper()
	output, err := cmdtest.Program(t, redistest.Mini(t).URL(), dir+name, name).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestTheQuickStartRunsItsTask(t *testing.T) {
	t.Parallel()
	if got := run(t, "./examples/", "quickstart"); got != "hello, world\n" {
		t.Errorf("printed %q", got)
	}
}

func TestTheWebhookExampleDeliversEveryEventThroughFailures(t *testing.T) {
	t.Parallel()
	got := run(t, "./examples/", "webhook")
	if strings.Count(got, "received {") != 3 || !strings.Contains(got, "HTTP 503") || !strings.Contains(got, "HTTP 429") {
		t.Errorf("printed:\n%s", got)
	}
}

func TestTheDemoCarriesTasksThroughRetriesDeathAndReplay(t *testing.T) {
	t.Parallel()
	got := run(t, "./internal/", "demo")
	rest := got
	for _, want := range []string{
		"down     attempt 3 failed: service unavailable; retry in",
		"down     attempt 4 failed: service unavailable; dead (exhausted)",
		"down     exhausted  attempts: 4",
		"down     attempt 1 succeeded",
		"4 succeeded, 0 still live, 0 dead.",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, got)
		}
	}
}
