package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

var _ = register(&scenario{
	name: "rtt-drain", group: "realistic", rank: 10,
	title: "drain at a 1 ms round trip", unit: tasksPerSecond,
	tasks:     sizes{rebound: 200_000, asynq: 2_000, taskq: 30_000, bare: 200_000},
	target:    target{system: asynq},
	roundTrip: time.Millisecond,
	run:       drainBacklog,
}, &scenario{
	name: "rtt-enqueue-64", group: "realistic", rank: 10,
	title: "`Enqueue` from 64 goroutines at a 1 ms round trip", unit: tasksPerSecond,
	tasks:     sizes{rebound: 50_000, asynq: 5_000, taskq: 30_000},
	target:    target{system: asynq},
	roundTrip: time.Millisecond,
	run:       enqueueFrom(producers),
},
	slotUse(time.Millisecond, 0),
	slotUse(10*time.Millisecond, 95),
	slotUse(50*time.Millisecond, 0),
	&scenario{
		name: "queues", group: "realistic", rank: 30,
		title: "drain 10 queues", unit: tasksPerSecond,
		tasks:  sizes{rebound: 250_000, asynq: 15_000, taskq: 30_000},
		target: target{system: asynq},
		setup:  setup{Queues: 10},
		run:    drainBacklog,
	}, &scenario{
		name: "processes", group: "realistic", rank: 30,
		title: "drain with 4 worker processes of 25 slots", unit: tasksPerSecond,
		tasks:  sizes{rebound: 250_000, asynq: 20_000, taskq: 30_000},
		target: target{system: asynq},
		setup:  setup{Concurrency: 25},
		run:    drainWithProcesses,
	},
	appendOnly("everysec", sizes{rebound: 250_000, asynq: 15_000, taskq: 30_000, bare: 250_000}),
	appendOnly("always", sizes{rebound: 100_000, asynq: 3_000, taskq: 10_000, bare: 100_000}),
)

// slotUse measures the share of 100 slots' time that is spent inside handlers,
// from the worker's start until Redis is empty.
func slotUse(handling time.Duration, must float64) *scenario {
	full := int(100 * 3 * time.Second / handling) // three seconds with every slot busy
	return &scenario{
		name: fmt.Sprint("slots-", handling), group: "realistic", rank: 20,
		title: fmt.Sprintf("slot use with %d ms handlers at a 1 ms round trip", handling.Milliseconds()), unit: percent,
		tasks:     sizes{rebound: full, asynq: 3_000, taskq: min(full, 60_000)},
		target:    target{must: must},
		roundTrip: time.Millisecond,
		run: func(t *trial) error {
			if err := t.fill(); err != nil {
				return err
			}
			var busy atomic.Int64
			err := t.drain(1, func(p payload) error {
				began := time.Now()
				time.Sleep(handling)
				busy.Add(int64(time.Since(began)))
				return t.succeed(p)
			})
			t.note += figure(t.value) + " tasks/s."
			t.value = 100 * float64(busy.Load()) / float64(t.elapsed) / float64(t.setup.concurrency())
			return err
		},
	}
}

func appendOnly(fsync string, tasks sizes) *scenario {
	return &scenario{
		name: "aof-" + fsync, group: "realistic", rank: 40,
		title: "drain with an append-only file, `appendfsync " + fsync + "`", unit: tasksPerSecond,
		tasks:     tasks,
		target:    target{system: asynq},
		redisArgs: []string{"--appendonly", "yes", "--appendfsync", fsync},
		run:       drainBacklog,
	}
}

func drainWithProcesses(t *trial) (err error) {
	workers := make([]*child, 4)
	for i := range workers {
		if workers[i], err = t.spawnWorker(false); err != nil {
			return err
		}
	}
	if err := t.fill(); err != nil {
		return err
	}
	err = t.timed(func() error {
		for _, w := range workers {
			if err := w.begin(); err != nil {
				return err
			}
		}
		return t.awaitEmpty(1)
	})
	for _, w := range workers {
		w.kill() // so that its CPU time has no shutdown in it
		err = errors.Join(err, w.stop())
		t.chargeFor(w.cmd)
	}
	return errors.Join(err, t.ledger.check(1))
}
