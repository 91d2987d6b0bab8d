package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

var outageLength = flag.Duration("outage", time.Minute, "how long the service is down in the group breaker")

var failedCalls = unit{"calls", true}

var _ = register(&scenario{
	name: "outage", group: "breaker", waits: true,
	title: "calls to a service that is down, no breaker", unit: failedCalls,
	tasks: sizes{rebound: 100_000},
	run:   outage,
}, &scenario{
	name: "outage-breaker", group: "breaker", waits: true,
	title: "the same, with the breaker", unit: failedCalls,
	tasks:  sizes{rebound: 100_000},
	target: target{must: 0.01, system: rebound, scenario: "outage"},
	run:    withBreaker(outage),
}, &scenario{
	name: "outage-tenants", group: "breaker", waits: true,
	title: "the same, with a breaker for each of 2,000 keys", unit: failedCalls,
	tasks: sizes{rebound: 100_000},
	run: withBreaker(func(t *trial) error {
		t.rebound().taskOptions = func(seq int) []queue.Option { return []queue.Option{queue.Key(strconv.Itoa(seq % 2000))} }
		return outage(t)
	}),
}, &scenario{
	name: "drain-breaker", group: "breaker",
	title: "drain under a closed breaker, concurrency 100", unit: tasksPerSecond,
	tasks:  sizes{rebound: 250_000},
	target: target{must: 15, aim: 25, system: asynq, scenario: "drain"},
	run:    withBreaker(drainBacklog),
})

// withBreaker runs a scenario with a breaker that has its default settings.
func withBreaker(run func(*trial) error) func(*trial) error {
	return func(t *trial) error {
		t.rebound().handlerOptions = []worker.HandlerOption{worker.Breaker(worker.BreakerConfig{})}
		return run(t)
	}
}

// outage counts the calls that a service gets while it is down, from the worker's
// start. Every task must then succeed, once.
func outage(t *trial) error {
	if err := t.fill(); err != nil {
		return err
	}
	var (
		calls atomic.Int64
		stop  func() error
	)
	err := t.timed(func() error {
		back := time.Now().Add(*outageLength)
		stop = t.startWorker(func(p payload) error {
			if time.Now().Before(back) {
				calls.Add(1)
				return errPassing
			}
			return t.succeed(p)
		})
		return t.await("Redis to hold no live task", func() (bool, error) {
			held, err := t.sys.held(t.ctx)
			return held.live == 0, errors.Join(err, t.sleep(100*time.Millisecond))
		})
	})
	if err != nil {
		return err
	}
	stats, err := t.rebound().Stats(t.ctx)
	if err != nil {
		return err
	}
	totals := stats[0].Totals
	t.value = float64(calls.Load())
	t.note = fmt.Sprintf("%d retries used, %d dead, all ended %.0f s after the service was back",
		totals.Retried, totals.Died, (t.elapsed - *outageLength).Seconds())
	if totals.Died > 0 {
		t.breach = "tasks went dead"
		return stop()
	}
	return errors.Join(stop(), t.ledger.check(1))
}
