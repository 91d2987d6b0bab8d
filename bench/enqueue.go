package main

var _ = register(&scenario{
	name: "enqueue-64", group: "main", rank: 20,
	title: "`Enqueue` from 64 goroutines", unit: tasksPerSecond,
	tasks:  sizes{rebound: 150_000, asynq: 20_000, taskq: 30_000},
	target: target{must: 3.5, aim: 6, system: asynq},
	run:    enqueueFrom(producers),
}, &scenario{
	name: "enqueue-1", group: "main", rank: 20,
	title: "`Enqueue` from one goroutine", unit: tasksPerSecond,
	tasks:  sizes{rebound: 10_000, asynq: 10_000, taskq: 10_000, bare: 10_000},
	target: target{must: 0.9, aim: 1.3, system: asynq},
	run:    enqueueFrom(1),
}, &scenario{
	name: "enqueue-all", group: "main", rank: 20,
	title: "`EnqueueAll`", unit: tasksPerSecond,
	tasks:  sizes{rebound: 250_000, bare: 250_000},
	target: target{must: 0.4, aim: 0.6, system: bare},
	run:    enqueueInBulk,
})

func enqueueFrom(goroutines int) func(*trial) error {
	return func(t *trial) error {
		err := t.timed(func() error {
			return inParallel(goroutines, t.n, func(seq int) error { return t.sys.enqueue(t.ctx, t.setup.payload(seq), 0) })
		})
		if err != nil {
			return err
		}
		return t.verify()
	}
}

func enqueueInBulk(t *trial) error {
	if err := t.timed(t.fill); err != nil {
		return err
	}
	return t.verify()
}
