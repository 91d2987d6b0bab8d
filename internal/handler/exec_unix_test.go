//go:build unix

package handler

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reboundq/rebound/retry"
)

func execute(ctx context.Context, command, payload string) (Output, error) {
	run, err := Exec(command)
	if err != nil {
		return Output{}, err
	}
	return run(ctx, newJob(payload))
}

func TestACommandGetsTheTaskAsTextOnly(t *testing.T) {
	t.Parallel()
	output, err := execute(t.Context(), `cat; printf ' %s' "$REBOUND_TASK_ID" "$REBOUND_KIND" "$REBOUND_QUEUE" \
		"$REBOUND_IDEMPOTENCY_KEY" "$REBOUND_RETRY_COUNT" "$REBOUND_MAX_RETRIES" $#`, "\"`exit 9`\"")
	if want := "\"`exit 9`\" id\r\n$(exit 9) mail q key 2 5 0"; err != nil || string(output.Data) != want {
		t.Errorf("got %q, %v; want %q", output.Data, err, want)
	}
}

func TestTheExitCodeDecidesAndStandardErrorExplains(t *testing.T) {
	t.Parallel()
	for _, want := range []struct {
		command, suffix string
		permanent       bool
	}{
		{"echo no such user >&2; exit 65", "exit status 65: no such user", true},
		{"exit 1", "exit status 1", false},
		{"kill -9 $$", "signal: killed", false},
		{"yes | head -c 100000 >&2; echo the end >&2; exit 2", "y\nthe end", false},
	} {
		_, err := execute(t.Context(), want.command, "{}")
		if err == nil || !strings.HasSuffix(err.Error(), want.suffix) || len(err.Error()) > 4<<10 || retry.Classify(err).Permanent != want.permanent {
			t.Errorf("%+v: got %v", want, err)
		}
	}
}

func TestACommandMayIgnoreItsInputAndFloodItsOutput(t *testing.T) {
	t.Parallel()
	output, err := execute(t.Context(), "head -c 3000000 /dev/zero", strings.Repeat("1", 1<<20))
	if err != nil || !errors.Is(output.Cut, errTooLong) || len(output.Data) != MaxOutput {
		t.Errorf("got %d bytes, cut: %v, %v", len(output.Data), output.Cut, err)
	}
}

func TestCancellingKillsTheWholeGroupEvenIfItIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := execute(ctx, "trap '' TERM; (sleep 60; echo survived) >'"+fifo+"' & wait", "{}")
		result <- err
	}()
	child, err := os.Open(fifo) // returns once the child runs, and ends when it is gone
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	if said, err := io.ReadAll(child); err != nil || len(said) > 0 {
		t.Errorf("the child said %q, %v", said, err)
	}
}
