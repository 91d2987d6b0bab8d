package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// buildCommands builds Rebound's commands once, as "make build" does, and
// returns the folder that holds them.
var buildCommands = sync.OnceValues(func() (string, error) {
	out, err := exec.CommandContext(context.Background(), "go", "build", "-C", "..", "-o", "bin/", "./cmd/...").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	return filepath.Abs("../bin")
})

// A command is one of Rebound's, pointed at the trial's server.
type command struct {
	*exec.Cmd
	log bytes.Buffer
}

func (t *trial) command(name string, args ...string) (*command, error) {
	dir, err := buildCommands()
	if err != nil {
		return nil, err
	}
	c := &command{Cmd: exec.CommandContext(t.ctx, filepath.Join(dir, name), args...)}
	c.Env = append(os.Environ(), "REBOUND_REDIS_URL=redis://"+t.addr)
	c.Stderr = &c.log
	return c, nil
}

// explain adds what the command wrote to an error of its own.
func (c *command) explain(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(c.Path), err, &c.log)
	}
	return nil
}

// drainWithCommand times the worker command from its start until wait returns,
// and then shuts it down.
func (t *trial) drainWithCommand(wait func(*command) error, args ...string) error {
	c, err := t.command("worker", append(args, "--concurrency", fmt.Sprint(t.setup.concurrency()))...)
	if err != nil {
		return err
	}
	var stop func() error
	err = t.timed(func() error {
		if err := c.Start(); err != nil {
			return err
		}
		stop = t.background(func(ctx context.Context) error {
			defer context.AfterFunc(ctx, func() { _ = c.Process.Signal(syscall.SIGTERM) })()
			return c.explain(c.Wait())
		})
		return wait(c)
	})
	if err != nil {
		return err
	}
	if err := errors.Join(stop(), t.ledger.check(1), t.expectHeld(counts{})); err != nil {
		return err
	}
	t.chargeFor(c.Cmd)
	return nil
}
