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
