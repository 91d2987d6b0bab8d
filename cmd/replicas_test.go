//go:build unix

package cmd_test

import (
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/redistest"
)

func TestEnqueueSucceedsOnlyOnceTheReplicasHaveTheTask(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	expect := func(code int, want string, args ...string) {
		t.Helper()
		cmd := cmdtest.Command(t, s.URL(), "enqueue", append([]string{"mail"}, args...)...)
		cmd.Stdin = strings.NewReader("1\n2\n")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), want) {
			t.Errorf("%q: %s, want %d and %q in:\n%s", args, cmd.ProcessState, code, want, out)
		}
	}
	expect(2, "at least 1", "--wait-replicas=0")
	expect(2, "more than 0", "--wait-replicas=1", "--wait-replicas-timeout=0")
	expect(1, "0 of 1 confirmed it within 50ms (task alone is stored", "--id=alone", "--wait-replicas=1", "--wait-replicas-timeout=50ms")
	expect(1, "lines 1 to 2: unknown", "--file=-", "--wait-replicas=1", "--wait-replicas-timeout=50ms")
	s.Replica()
	expect(0, "copied", "--id=copied", "--wait-replicas=1", "--wait-replicas-timeout=1m")
}
