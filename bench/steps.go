package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// This file holds the steps that scenarios are made of.

// fill enqueues the trial's tasks, numbered from 0, the system's fastest way.
func (t *trial) fill() error {
	// A batch is 10,000 tasks, or 16 MB if that is fewer.
	limit := min(10_000, max(1, 16<<20/t.setup.payloadSize()))
	batch := make([]payload, 0, limit)
	for seq := range t.n {
		batch = append(batch, t.setup.payload(seq))
		if len(batch) == limit || seq == t.n-1 {
			if err := t.sys.enqueueAll(t.ctx, batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

// background runs f until the returned function or the trial's end stops it.
// An error from f before then ends the trial.
func (t *trial) background(f func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(t.ctx)
	done := make(chan error, 1)
	go func() {
		err := f(ctx)
		if err != nil {
			t.fail(err)
		}
		done <- err
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	t.cleanup(stop)
	return stop
}

// startWorker runs the system's worker in this process.
func (t *trial) startWorker(h handler) (stop func() error) {
	return t.background(func(ctx context.Context) error { return t.sys.work(ctx, h) })
}

// succeed is the handler that does nothing but sign the ledger.
func (t *trial) succeed(p payload) error {
	t.ledger.record(p.Seq)
	return nil
}

// awaitRuns waits until the ledger holds the given number of runs per task.
// After each second without a run it checks that Redis still has tasks to give.
func (t *trial) awaitRuns(each int) error {
	seen, since := 0, time.Now()
	return t.await("every task to run", func() (bool, error) {
		if total := t.ledger.total(); total != seen {
			seen, since = total, time.Now()
		} else if time.Since(since) > time.Second {
			since = time.Now()
			if held, err := t.sys.held(t.ctx); err != nil || held.live == 0 {
				return true, errors.Join(err, t.ledger.check(each))
			}
		}
		return seen >= each*t.n, nil
	})
}

// awaitEmpty waits until every task has run the given number of times and
// Redis holds no live task. Redis is not asked before the ledger is full.
func (t *trial) awaitEmpty(each int) error {
	if err := t.awaitRuns(each); err != nil {
		return err
	}
	return t.await("Redis to hold no task", func() (bool, error) {
		held, err := t.sys.held(t.ctx)
		return held.live == 0, err
	})
}

// expectHeld fails unless Redis holds just these tasks.
func (t *trial) expectHeld(want counts) error {
	got, err := t.sys.held(t.ctx)
	if err == nil && got != want {
		return fmt.Errorf("the server holds %+v, want %+v", got, want)
	}
	return err
}

// drain times a worker from its start until Redis holds no live task, and
// checks that every task ran the given number of times.
func (t *trial) drain(each int, h handler) error {
	var stop func() error
	err := t.timed(func() error {
		stop = t.startWorker(h)
		return t.awaitEmpty(each)
	})
	if err != nil {
		return err
	}
	return errors.Join(stop(), t.ledger.check(each))
}

// verify runs what is enqueued, off the clock, and checks that it is every
// task exactly once, beyond the runs so far.
func (t *trial) verify() error {
	if err := t.expectHeld(counts{live: t.n}); err != nil {
		return err
	}
	each := t.ledger.total()/t.n + 1
	stop := t.startWorker(t.succeed)
	return errors.Join(t.awaitEmpty(each), stop(), t.ledger.check(each))
}

// inParallel calls f with each of 0 to n-1, from the given number of goroutines.
func inParallel(goroutines, n int, f func(i int) error) error {
	var (
		group errgroup.Group
		next  atomic.Int64
	)
	for range goroutines {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := f(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// limit lowers the number of tasks to n, if -size has raised it past that.
func (t *trial) limit(n int) {
	t.n = min(t.n, n)
	t.ledger.runs = t.ledger.runs[:t.n]
}
