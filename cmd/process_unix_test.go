//go:build unix

package cmd_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func start(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	return must(cmd, cmd.Start())(t)
}

func open(t *testing.T, s *redistest.Server) *queue.Client {
	t.Helper()
	q := must(queue.Open(t.Context(), s.URL()))(t)
	t.Cleanup(func() { q.Close() })
	return q
}

func TestRetryAfter60WaitsAtLeast60Seconds(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer service.Close()
	must(cmdtest.Command(t, s.URL(), "enqueue", "hook", "--id=a", "--max-interval=1s", "--jitter=1").Output())(t)
	start(t, cmdtest.Command(t, s.URL(), "worker", "--http", "hook="+service.URL))
	q := open(t, s)
	var task queue.Info
	redistest.Eventually(t, "the task to be retrying", func() bool {
		task = must(q.Lookup(t.Context(), "", "a"))(t)
		return task.State == queue.Retrying
	})
	if wait := task.DueAt.Sub(task.Attempts[0].StartedAt); wait < time.Minute {
		t.Errorf("the retry is due after %v", wait)
	}
}

func TestEnqueueSendsEachLineOfASlowPipeAndGivesAnAccountWhenInterrupted(t *testing.T) {
	t.Parallel()
	s := redistest.Mini(t)
	cmd := cmdtest.Command(t, s.URL(), "enqueue", "mail", "--file", "-")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	pipe, ids := must(cmd.StdinPipe())(t), bufio.NewReader(must(cmd.StdoutPipe())(t))
	start(t, cmd)
	q := open(t, s)
	for _, payload := range []string{`{"n":1}`, "2"} {
		fmt.Fprintln(pipe, payload)
		id := strings.TrimSpace(must(ids.ReadString('\n'))(t))
		if got := must(q.Lookup(t.Context(), "", id))(t).Payload; string(got) != payload {
			t.Errorf("stored %q, want %q", got, payload)
		}
	}
	must(cmd, cmd.Process.Signal(os.Interrupt))(t)
	err := cmd.Wait()
	if want := "lines 1 to 2: enqueued\n  line 3 to the end: not enqueued\n"; cmd.ProcessState.ExitCode() != 1 || !strings.HasSuffix(stderr.String(), want) {
		t.Errorf("ended with %v and %q", err, &stderr)
	}
}

func TestEnqueueAccountsForWhatAFullRedisTook(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t, "--maxmemory", "4mb")
	cmd := cmdtest.Command(t, s.URL(), "enqueue", "mail", "--file", "-")
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Repeat(strconv.Quote(strings.Repeat("x", 500))+"\n", 12000)), &stderr
	ids, err := cmd.Output()
	stored := must(open(t, s).Stats(t.Context()))(t)[0].Ready
	var reported int64
	for _, run := range regexp.MustCompile(`lines (\d+) to (\d+): enqueued`).FindAllStringSubmatch(stderr.String(), -1) {
		reported += int64(must(strconv.Atoi(run[2]))(t) - must(strconv.Atoi(run[1]))(t) + 1)
	}
	if printed := int64(bytes.Count(ids, []byte("\n"))); err == nil || stored == 0 || printed != stored || reported != stored {
		t.Errorf("%d stored and %d printed; ended with %v and %q", stored, printed, err, &stderr)
	}
}

func TestACommandsChildrenDieWithTheWorker(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := redistest.Mini(t)
			fifo := filepath.Join(t.TempDir(), "fifo")
			must(fifo, syscall.Mkfifo(fifo, 0o600))(t)
			must(cmdtest.Command(t, s.URL(), "enqueue", "slow", "--id=a").Output())(t)
			worker := start(t, cmdtest.Command(t, s.URL(), "worker", "--grace=0", "--exec", "slow=(sleep 60; echo survived) >'"+fifo+"' & wait"))
			child := must(os.Open(fifo))(t) // returns once the child runs, and ends when it is gone
			defer child.Close()
			must(worker, worker.Process.Signal(signal))(t)
			if said := must(io.ReadAll(child))(t); len(said) > 0 {
				t.Errorf("the child said %q", said)
			}
			if signal == syscall.SIGTERM {
				must(worker, worker.Wait())(t)
				if task := must(open(t, s).Lookup(t.Context(), "", "a"))(t); task.State != queue.Ready || task.RetryCount != 0 {
					t.Errorf("the task is %s after %d retries, want it handed back", task.State, task.RetryCount)
				}
			}
		})
	}
}

func TestOnlyASignalWellAfterTheFirstCutsADrainShort(t *testing.T) {
	t.Parallel()
	s := redistest.Mini(t)
	q := open(t, s)
	must(cmdtest.Command(t, s.URL(), "enqueue", "slow", "--id=a").Output())(t)
	worker := start(t, cmdtest.Command(t, s.URL(), "worker", "--grace=1h", "--exec", "slow=sleep 600"))
	redistest.Eventually(t, "the task to run", func() bool { return must(q.Lookup(t.Context(), "", "a"))(t).State == queue.Running })

	ended, first := make(chan error, 1), time.Now()
	go func() { ended <- worker.Wait() }()
	redistest.Eventually(t, "a signal to end the worker", func() bool {
		_ = worker.Process.Signal(syscall.SIGTERM) // it may be gone
		return len(ended) > 0
	})
	if lasted := time.Since(first); <-ended == nil || lasted < 500*time.Millisecond {
		t.Errorf("it ended with %v after %s", worker.ProcessState, lasted)
	}
}
