package main

var _ = register(&scenario{
	name: "drain", group: "main", rank: 10,
	title: "drain a backlog, concurrency 100", unit: tasksPerSecond,
	tasks:  sizes{rebound: 250_000, asynq: 20_000, taskq: 30_000, bare: 250_000},
	target: target{must: 15, aim: 25, system: asynq},
	run:    drainBacklog,
}, &scenario{
	name: "drain-10", group: "main", rank: 10,
	title: "drain, concurrency 10", unit: tasksPerSecond,
	tasks:  sizes{rebound: 200_000, asynq: 15_000, taskq: 20_000, bare: 200_000},
	target: target{must: 12, aim: 20, system: asynq},
	setup:  setup{Concurrency: 10},
	run:    drainBacklog,
}, &scenario{
	name: "drain-16k", group: "main", rank: 50,
	title: "drain 16 KiB payloads", unit: tasksPerSecond,
	tasks:  sizes{rebound: 10_000, asynq: 5_000, taskq: 5_000, bare: 10_000},
	target: target{must: 3, aim: 6, system: asynq},
	setup:  setup{PayloadBytes: 16 << 10},
	run:    drainBacklog,
})

func drainBacklog(t *trial) error {
	if err := t.fill(); err != nil {
		return err
	}
	if err := t.drain(1, t.succeed); err != nil {
		return err
	}
	return t.expectHeld(counts{})
}
