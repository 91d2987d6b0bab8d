package queuetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/worker"
)

// Result is what happened in one run.
type Result struct {
	// Succeeded, Retried and Dead hold the events of those outcomes, in order.
	Succeeded, Retried, Dead []worker.Event
	// Left is how many tasks are still live in any queue: due after the run's
	// end, waiting for a person, or in a queue that is paused or not served.
	Left int
	// Elapsed is how far the server's clock moved.
	Elapsed time.Duration
}

// Run runs tasks, and any that they enqueue, until each is done or dead or waits
// for something other than time. register adds the handlers to a new worker,
// which has stopped when Run returns.
//
// Delays and backoff are skipped on the server's clock, which [queue.Client.Now]
// reads. Handlers, their timeouts, rate limits and cron schedules keep real time.
func (q *Queue) Run(register func(*worker.Worker)) Result {
	q.t.Helper()
	result, err := q.run(register, time.Time{})
	q.check(err)
	return result
}

// RunFor is [Queue.Run] for d of the server's time: it runs what falls due until
// then, and leaves the clock there. It suits work that never ends, and testing
// that something has not happened yet.
func (q *Queue) RunFor(d time.Duration, register func(*worker.Worker)) Result {
	q.t.Helper()
	result, err := q.run(register, q.clock.now().Add(d))
	q.check(err)
	return result
}

func (q *Queue) run(register func(*worker.Worker), end time.Time) (Result, error) {
	config := q.Worker
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	w, err := worker.New(q.Client, config)
	if err != nil {
		return Result{}, err
	}
	register(w)
	var outcomes outcomes
	w.Observe(outcomes.add)

	began, limit := q.clock.now(), cmp.Or(q.Timeout, time.Minute)
	ctx, stop := context.WithTimeout(context.Background(), limit)
	defer stop()
	stopped := make(chan error, 1)
	go func() {
		stopped <- w.Run(ctx)
		stop()
	}()
	c := conductor{store: sealed.Open(q.Client), clock: &q.clock, end: end}
	err = q.awaitStart(ctx, w, &c)
	if err == nil {
		err = c.conduct(ctx)
	}
	// A socket can meet the deadline before ctx reports it.
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		err = fmt.Errorf("tasks still run after %s of real time (use RunFor if they never end, or raise Queue.Timeout)", limit)
	}
	stop()
	if err := cmp.Or(<-stopped, err); err != nil {
		return Result{}, err
	}

	result := outcomes.result
	result.Elapsed = q.clock.now().Sub(began)
	stats, err := q.Stats(context.Background())
	for _, s := range stats {
		result.Left += int(s.Live())
	}
	return result, err
}

// awaitStart gives the conductor the queues that the worker has joined.
func (q *Queue) awaitStart(ctx context.Context, w *worker.Worker, c *conductor) error {
	for w.Ready() != nil {
		if err := pause(ctx); err != nil {
			return err
		}
	}
	workers, err := q.Workers(ctx)
	for _, info := range workers {
		if served := c.store.Queue(info.Queue); !slices.Contains(c.queues, served) {
			c.queues = append(c.queues, served)
		}
	}
	return err
}

type outcomes struct {
	mu     sync.Mutex
	result Result
}

func (o *outcomes) add(e worker.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch e.Type {
	case worker.Succeeded:
		o.result.Succeeded = append(o.result.Succeeded, e)
	case worker.RetryScheduled:
		o.result.Retried = append(o.result.Retried, e)
	case worker.Dead:
		o.result.Dead = append(o.result.Dead, e)
	}
}

// A conductor moves the server's clock to the next due time whenever the worker
// has nothing to do.
type conductor struct {
	store  *store.Store
	clock  *clock
	queues []*store.Queue
	end    time.Time // zero to go on until no task is live
}

func (c *conductor) conduct(ctx context.Context) error {
	var last []store.Outlook
	for {
		outlooks := make([]store.Outlook, len(c.queues))
		for i, q := range c.queues {
			var err error
			if outlooks[i], err = q.Outlook(ctx); err != nil {
				return err
			}
		}
		// Queues are read one by one, and work can pass between them meanwhile.
		// Two equal readings show that none did.
		steady := len(c.queues) == 1 || slices.Equal(outlooks, last)
		last = outlooks
		if !steady || slices.ContainsFunc(outlooks, func(o store.Outlook) bool { return o.Busy }) {
			if err := pause(ctx); err != nil {
				return err
			}
			continue
		}

		next := c.next(outlooks)
		if next.IsZero() {
			c.clock.skipTo(cmp.Or(c.end, c.clock.now()))
			return nil
		}
		c.clock.skipTo(next)
		for _, q := range c.queues {
			if err := q.Wake(ctx); err != nil {
				return err
			}
		}
	}
}

// next returns the next time at which the worker has something to do, or the
// zero time if the run is over.
func (c *conductor) next(outlooks []store.Outlook) (next time.Time) {
	live := false
	for _, o := range outlooks {
		live = live || o.Live > 0
		if due := time.UnixMilli(o.Due); o.Due > 0 && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	if c.end.IsZero() && !live || !c.end.IsZero() && next.After(c.end) {
		return time.Time{}
	}
	return next
}

func pause(ctx context.Context) error {
	time.Sleep(time.Millisecond)
	return ctx.Err()
}
