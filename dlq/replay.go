package dlq

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// ReplayOptions say how carefully to replay.
type ReplayOptions struct {
	Options
	// Rate is the most tasks to replay in a second, spread evenly. 0 is no limit.
	Rate float64
	// ToQueue, if set, is the queue in which the tasks run, in place of their own.
	ToQueue string
	// Canary is how many tasks to replay first. The rest follow only once all of
	// these have succeeded; the first failed attempt ends the replay with
	// [ErrCanary].
	Canary int
	// CanaryTimeout is how long to wait for them. The default is 5 minutes.
	CanaryTimeout time.Duration
}

func (o ReplayOptions) validate() error {
	switch {
	case o.Rate < 0 || math.IsNaN(o.Rate):
		return fmt.Errorf("the rate is %v; it must not be negative", o.Rate)
	case o.Canary < 0 || o.CanaryTimeout < 0:
		return fmt.Errorf("the canary is %d tasks and %v; neither may be negative", o.Canary, o.CanaryTimeout)
	case o.ToQueue != "":
		return spec.CheckName("queue to replay to", o.ToQueue)
	}
	return nil
}

// replay is a job that makes tasks ready.
type replay struct {
	*job
	to     *store.Queue
	pace   *rate.Limiter
	canary canary
}

// Replay makes the dead tasks that the filter selects ready again, oldest first.
// Each gets a fresh retry budget, and keeps its history and idempotency key. A
// task that dies again meanwhile is not taken again. It works on a full Redis.
func (c *Client) Replay(ctx context.Context, f queue.Filter, o ReplayOptions) (Result, error) {
	if err := o.validate(); err != nil {
		return Result{}, err
	}
	if !o.DryRun {
		if err := c.finishMoves(ctx); err != nil {
			return Result{}, err
		}
	}
	j, err := c.start(ctx, f, o.Options)
	if err != nil {
		return Result{}, err
	}
	r := &replay{job: j, pace: rate.NewLimiter(rate.Inf, store.BatchSize)}
	if o.ToQueue != "" {
		r.to = c.store.Queue(o.ToQueue)
	}
	if !o.DryRun {
		r.canary = canary{want: o.Canary, timeout: o.CanaryTimeout, pending: map[*store.Queue][]probe{}, cancels: map[*store.Queue]int64{}}
		if o.Rate > 0 {
			// A call takes 10 ms worth of tasks, so that workers see a stream.
			r.pace = rate.NewLimiter(rate.Limit(o.Rate), int(min(max(o.Rate/100, 1), store.BatchSize)))
		}
	}
	// Let the selection's millisecond end, so that a task which dies again is past it.
	time.Sleep(time.Millisecond)

	if !r.narrows() && !o.DryRun && o.Canary == 0 && r.to == nil {
		if err := r.sweep(ctx); err != nil || r.room(1) == 0 {
			return r.result, err
		}
	}
	result, err := r.run(ctx, store.RecordOnly, func(p *part, tasks []*store.Entry) (int, error) { return r.step(ctx, p, tasks) })
	if err == nil {
		err = r.canary.watch(ctx)
	}
	return result, err
}

// finishMoves completes any replay to another queue that was cut short while no
// worker was there to do so.
func (c *Client) finishMoves(ctx context.Context) error {
	queues, err := c.store.Queues(ctx)
	if err != nil {
		return err
	}
	return c.store.FinishMoves(ctx, queues)
}

// await waits until the rate allows n more tasks.
func (r *replay) await(ctx context.Context, n int) error {
	// WaitN would fail early on a deadline, with an error that is not ctx's.
	return sleep(ctx, r.pace.ReserveN(time.Now(), n).Delay())
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// step replays as many of tasks as the rate and the canary allow.
func (r *replay) step(ctx context.Context, p *part, tasks []*store.Entry) (int, error) {
	if r.canary.full() {
		if err := r.canary.watch(ctx); err != nil {
			return 0, err
		}
	}
	tasks = tasks[:r.canary.room(min(len(tasks), r.pace.Burst()))]
	if err := r.await(ctx, len(tasks)); err != nil {
		return 0, err
	}
	to := p.Queue
	if r.to != nil {
		to = r.to
	}
	if err := r.canary.expect(ctx, to); err != nil {
		return 0, err
	}
	change, err := r.write(ctx, tasks, func(ctx context.Context) (store.Change, error) {
		if to != p.Queue {
			return p.Move(ctx, tasks, p.before(), to)
		}
		return p.Replay(ctx, tasks, p.before())
	})
	r.canary.add(to, tasks, change)
	return len(tasks), err
}

// sweep replays whole queues, which needs no record to leave Redis. It leaves a
// queue in which a task is refused to step, which can name it and pass over it.
func (r *replay) sweep(ctx context.Context) error {
	var rest []*part
	for _, p := range r.parts {
		for left := p.census.Dead; left > 0 && r.room(1) > 0; {
			n := r.room(min(left, r.pace.Burst()))
			if err := r.await(ctx, n); err != nil {
				return err
			}
			change, err := r.write(ctx, nil, func(ctx context.Context) (store.Change, error) { return p.Sweep(ctx, p.before(), n) })
			if err != nil {
				return err
			}
			if len(change.Refused) > 0 {
				rest = append(rest, p)
			}
			if left -= n; change.Count < n {
				break
			}
		}
	}
	r.parts = rest
	return nil
}
