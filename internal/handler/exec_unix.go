//go:build unix

package handler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

const (
	// exitPermanent is EX_DATAERR of sysexits.h: the input is wrong.
	exitPermanent = 65
	// errorBytes of standard error fit in a stored error without being cut again.
	errorBytes = 3 << 10
	// killDelay lies between SIGTERM and SIGKILL, inside the time that a shutdown
	// waits for a cancelled handler.
	killDelay = time.Second
)

// Exec returns a handler that runs command with sh -c, in a process group of its
// own. Task data reaches it only on standard input and in variables.
func Exec(command string) (Func, error) {
	if strings.TrimSpace(command) == "" {
		return nil, errors.New("the command is empty")
	}
	shell, err := exec.LookPath("sh")
	if err != nil {
		return nil, err
	}
	guard, err := sharedWatchdog()
	if err != nil {
		return nil, fmt.Errorf("cannot start a shell: %w", err)
	}
	return func(ctx context.Context, job *worker.Job[[]byte]) (Output, error) {
		cmd := exec.CommandContext(ctx, shell, "-c", enrol+command, "sh")
		cmd.Env = append(os.Environ(), variables(job.Attempt)...)
		cmd.Stdin = bytes.NewReader(job.Payload)
		return run(ctx, cmd, guard)
	}, nil
}

func variables(a *worker.Attempt) []string {
	return []string{
		"REBOUND_TASK_ID=" + a.ID,
		"REBOUND_KIND=" + a.Kind,
		"REBOUND_QUEUE=" + a.Queue,
		"REBOUND_IDEMPOTENCY_KEY=" + a.IdempotencyKey,
		"REBOUND_RETRY_COUNT=" + strconv.Itoa(a.RetryCount),
		"REBOUND_MAX_RETRIES=" + strconv.Itoa(a.MaxRetries),
		"REBOUND_TASK_KEY=" + a.Key,
		"REBOUND_TICK=" + tick(a),
	}
}

func run(ctx context.Context, cmd *exec.Cmd, guard *watchdog) (Output, error) {
	var stdout Output
	var stderr tail
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.ExtraFiles = []*os.File{guard.pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = killDelay
	stopped := false
	cmd.Cancel = func() error {
		stopped = true
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	if err := cmd.Start(); err != nil {
		return Output{}, err
	}
	defer guard.release(cmd.Process.Pid)
	err := cmd.Wait()
	if ctx.Err() != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group may be empty already
	}
	switch {
	case stopped:
		return Output{}, stderr.explain(fmt.Errorf("command stopped: %w", ctx.Err()))
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a background child holds the pipes
		return stdout, nil
	case cmd.ProcessState.ExitCode() == exitPermanent:
		return Output{}, retry.Permanent(stderr.explain(err))
	default:
		return Output{}, stderr.explain(err)
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if extra := len(t.data) - errorBytes; extra > 0 {
		t.data, t.cut = append(t.data[:0], t.data[extra:]...), true
	}
	return len(p), nil
}

func (t *tail) explain(err error) error {
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.data), "?"))
	if text == "" {
		return err
	}
	if t.cut {
		text = "…" + text
	}
	return fmt.Errorf("%w: %s", err, text)
}
