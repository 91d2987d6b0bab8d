package main

import (
	"slices"
	"strconv"
	"time"

	"github.com/reboundq/rebound/queue"
)

const benchKeys = 1000

func keyOf(seq int) queue.Option { return queue.Key("tenant-" + strconv.Itoa(seq%benchKeys)) }

var _ = register(
	controlled("unique", "drain unique tasks", queue.Limits{}, func(seq int) []queue.Option {
		return []queue.Option{queue.Unique("order-" + strconv.Itoa(seq))}
	}),
	controlled("ordered", "drain ordered tasks of 1,000 keys", queue.Limits{}, func(seq int) []queue.Option {
		return []queue.Option{keyOf(seq), queue.Ordered()}
	}),
	controlled("per-key", "drain 1,000 keys, 5 at a time of each", queue.Limits{PerKey: 5}, func(seq int) []queue.Option {
		return []queue.Option{keyOf(seq)}
	}),
	controlled("limited", "drain under a rate and a concurrency limit", queue.Limits{Rate: 10_000_000, Per: time.Second, Concurrency: 100}, nil),
	&scenario{
		name: "ordered-flood", group: "control", rank: 20,
		title: "drain ordered tasks, with ten times as many behind one key", unit: tasksPerSecond,
		tasks:  sizes{rebound: 100_000},
		target: target{must: 4, system: asynq, scenario: "drain"},
		run:    drainBesideFlood,
	},
)

// controlled is a drain of tasks with the given options, under the given limits.
func controlled(name, title string, limits queue.Limits, options func(seq int) []queue.Option) *scenario {
	return &scenario{
		name: name, group: "control", rank: 10, title: title, unit: tasksPerSecond,
		tasks:  sizes{rebound: 100_000},
		target: target{must: 4, system: asynq, scenario: "drain"},
		run: func(t *trial) error {
			r := t.rebound()
			r.taskOptions = options
			if err := r.SetLimits(t.ctx, queue.DefaultQueue, limits); err != nil {
				return err
			}
			return drainBacklog(t)
		},
	}
}

// drainBesideFlood leaves a long line behind one task that is not due.
func drainBesideFlood(t *trial) error {
	const batch = 10_000
	r := t.rebound()
	flood := queue.NewKind[int]("flood", queue.Key("flood"), queue.Ordered())
	if _, err := r.Enqueue(t.ctx, flood.Task(0, queue.Delay(24*time.Hour))); err != nil {
		return err
	}
	for left := 10 * t.n; left > 0; left -= batch {
		if _, err := r.EnqueueAll(t.ctx, slices.Repeat([]queue.Task{flood.Task(0)}, min(left, batch))); err != nil {
			return err
		}
	}
	r.taskOptions = func(seq int) []queue.Option { return []queue.Option{keyOf(seq), queue.Ordered()} }
	if err := t.fill(); err != nil {
		return err
	}
	return t.timed(func() error {
		t.startWorker(t.succeed)
		if err := t.awaitRuns(1); err != nil {
			return err
		}
		return t.await("Redis to hold only the flood", func() (bool, error) {
			held, err := t.sys.held(t.ctx)
			return held.live == 10*t.n+1, err
		})
	})
}
