package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

// trialLimit ends a run that is stuck, such as one that has lost a task.
const trialLimit = 10 * time.Minute

// A trial is one run of one scenario on one system, with a server of its own.
type trial struct {
	result

	ctx    context.Context
	fail   context.CancelCauseFunc // ends the run from a background goroutine
	system string
	setup  setup
	dir    string // removed after the run
	addr   string // where clients connect: the server or its proxy
	redis  *server
	sys    system
	ledger *ledger

	profile  *profiler
	cleanups []func() error
}

// A result is what one run measured.
type result struct {
	n       int     // tasks
	value   float64 // in the scenario's unit; timed sets it to tasks a second
	note    string  // printed beside the costs
	breach  string  // if set, the target fails whatever the value
	elapsed time.Duration

	redisCPU, processCPU, longestCall time.Duration
}

func runTrial(ctx context.Context, s *scenario, system string, opts options) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	t := &trial{system: system, setup: s.setup, profile: opts.profile}
	t.n = max(1, int(float64(s.tasks[system])*opts.size))
	t.ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)

	err := t.prepare(s)
	if err == nil {
		err = s.run(t)
	}
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return t.result, err
}

func (t *trial) prepare(s *scenario) (err error) {
	if t.dir, err = os.MkdirTemp("", "rebound-bench-"); err != nil {
		return err
	}
	t.cleanup(func() error { return os.RemoveAll(t.dir) })
	if t.redis, err = startServer(t.ctx, t.dir, s.redisArgs); err != nil {
		return err
	}
	t.cleanup(t.redis.stop)
	t.addr = t.redis.addr
	if s.roundTrip > 0 {
		if err = t.delayTraffic(s.roundTrip); err != nil {
			return err
		}
	}
	if t.ledger, err = openLedger(t.dir, t.n); err != nil {
		return err
	}
	t.cleanup(t.ledger.close)
	if t.sys, err = openSystem(t.ctx, t.system, t.addr, t.setup); err != nil {
		return err
	}
	t.cleanup(t.sys.Close)
	return nil
}

// cleanup runs f when the trial ends, before what was registered earlier.
func (t *trial) cleanup(f func() error) { t.cleanups = append(t.cleanups, f) }

// timed runs f on the clock and records the rate of t.n tasks and their costs.
func (t *trial) timed(f func() error) error {
	debug.FreeOSMemory() // so that no run inherits another's garbage
	if err := t.redis.forgetCalls(t.ctx); err != nil {
		return err
	}
	redisBefore, err := t.redis.cpu(t.ctx)
	if err != nil {
		return err
	}
	if err := t.profile.start(); err != nil {
		return err
	}
	cpuBefore, began := cpuTime(syscall.RUSAGE_SELF), time.Now()
	err = f()
	t.elapsed = time.Since(began)
	t.processCPU += cpuTime(syscall.RUSAGE_SELF) - cpuBefore
	redisAfter, cpuErr := t.redis.cpu(t.ctx)
	if err := errors.Join(err, cpuErr, t.profile.stop()); err != nil {
		return err
	}
	t.value = float64(t.n) / t.elapsed.Seconds()
	t.redisCPU = redisAfter - redisBefore
	t.longestCall, err = t.redis.longestCall(t.ctx)
	return err
}

// await polls until done reports true.
func (t *trial) await(what string, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := t.sleep(time.Millisecond); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}

func (t *trial) sleep(d time.Duration) error {
	select {
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	case <-time.After(d):
		return nil
	}
}

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
