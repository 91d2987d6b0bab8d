package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

var _ = register(&scenario{
	name: "pickup", group: "main", rank: 70,
	title: "pickup by an idle worker, p99", unit: milliseconds,
	tasks:  sizes{rebound: 400, asynq: 400, taskq: 400},
	target: target{must: 2, aim: 1},
	setup:  setup{Untuned: true},
	run:    lateness(0),
}, &scenario{
	name: "delay", group: "main", rank: 70,
	title: "lateness of a delayed task, p99", unit: milliseconds,
	tasks:  sizes{rebound: 400, asynq: 400, taskq: 400},
	target: target{must: 10, aim: 3},
	setup:  setup{Untuned: true},
	run:    lateness(500 * time.Millisecond),
})

// lateness sends tasks one at a time to an idle worker, with delays from one
// to two times the given one. A task is due at its delay after the call to
// enqueue begins, so the enqueue's own time counts as lateness.
func lateness(minDelay time.Duration) func(*trial) error {
	return func(t *trial) error {
		due, started := make([]time.Time, t.n), make([]time.Time, t.n)
		stop := t.startWorker(func(p payload) error {
			started[p.Seq] = time.Now()
			return t.succeed(p)
		})
		if err := t.sleep(300 * time.Millisecond); err != nil {
			return err
		}
		random := rand.New(rand.NewPCG(1, 1))
		from := func(least time.Duration) time.Duration {
			return least + time.Duration(random.Float64()*float64(least))
		}
		for seq := range t.n {
			delay := from(minDelay)
			due[seq] = time.Now().Add(delay)
			if err := errors.Join(t.sys.enqueue(t.ctx, t.setup.payload(seq), delay), t.sleep(from(3*time.Millisecond))); err != nil {
				return err
			}
		}
		if err := errors.Join(t.awaitEmpty(1), stop(), t.ledger.check(1)); err != nil {
			return err
		}
		late := make([]time.Duration, t.n)
		for seq := range late {
			late[seq] = started[seq].Sub(due[seq])
		}
		t.recordP99(late)
		if early := -slices.Min(late); early > 0 {
			t.breach = fmt.Sprintf("up to %s ms early", figure(inMilliseconds(early)))
		}
		return nil
	}
}

// recordP99 makes the samples' 99th percentile the trial's figure.
func (t *trial) recordP99(samples []time.Duration) {
	t.value = inMilliseconds(percentile(samples, 99))
	t.note += fmt.Sprintf("p50 %s ms.", figure(inMilliseconds(percentile(samples, 50))))
}

// percentile sorts the samples and returns the one at the nearest rank.
func percentile(samples []time.Duration, p int) time.Duration {
	slices.Sort(samples)
	return samples[(len(samples)*p+99)/100-1]
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
