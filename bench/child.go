package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// childVariable holds the orders of a copy of this program that a trial starts.
const childVariable = "REBOUND_BENCH_CHILD"

// orders make a child a delaying proxy if RoundTrip is set, a bare HTTP client if
// PostTo is, and else a worker. It prints one line when it is ready and ends when its
// input does, so that it cannot outlive the benchmark.
type orders struct {
	Addr      string
	RoundTrip time.Duration
	PostTo    string

	System string
	Setup  setup
	Dir    string
	Tasks  int
	Hang   bool // handlers never return
}

func isChild() bool { return os.Getenv(childVariable) != "" }

func runChild(ctx context.Context) error {
	var o orders
	if err := json.Unmarshal([]byte(os.Getenv(childVariable)), &o); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	begun := make(chan struct{})
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1))
		close(begun)
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	if o.RoundTrip > 0 {
		return runProxy(ctx, o.Addr, o.RoundTrip)
	}
	if o.PostTo != "" {
		post, err := bareClient(ctx, o.PostTo, o.Setup, o.Tasks)
		if err != nil {
			return err
		}
		fmt.Println("ready")
		<-begun
		return post()
	}

	ledger, err := openLedger(o.Dir, o.Tasks)
	if err != nil {
		return err
	}
	sys, err := openSystem(ctx, o.System, o.Addr, o.Setup)
	if err != nil {
		return err
	}
	defer sys.Close()
	fmt.Println("ready")
	<-begun
	return sys.work(ctx, func(p payload) error {
		ledger.record(p.Seq)
		if o.Hang {
			<-ctx.Done()
		}
		return nil
	})
}

// A child is a running copy of this program.
type child struct {
	cmd      *exec.Cmd
	input    io.WriteCloser
	greeting string
	wait     func() error
	killed   bool
}

func (t *trial) spawn(o orders) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(t.ctx, self)
	cmd.Env = append(os.Environ(), childVariable+"="+string(encoded))
	cmd.Stderr = os.Stderr
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, input: input, wait: sync.OnceValue(cmd.Wait)}
	t.cleanup(c.stop)
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("a child process did not start: %w", err)
	}
	c.greeting = strings.TrimSpace(line)
	return c, nil
}

// spawnWorker starts a worker process, which connects and waits for begin.
func (t *trial) spawnWorker(hang bool) (*child, error) {
	return t.spawn(orders{Addr: t.addr, System: t.system, Setup: t.setup, Dir: t.dir, Tasks: t.n, Hang: hang})
}

func (c *child) begin() error {
	_, err := c.input.Write([]byte{'\n'})
	return err
}

func (c *child) kill() {
	c.killed = true
	_ = c.cmd.Process.Kill() // fails only if it has ended
}

func (c *child) stop() error {
	_ = c.input.Close() // fails only if it is closed
	if err := c.wait(); !c.killed {
		return err
	}
	return nil
}

// chargeFor adds the CPU time of a process that has ended to the trial's.
func (t *trial) chargeFor(cmd *exec.Cmd) {
	t.processCPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
