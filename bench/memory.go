package main

import "errors"

var _ = register(&scenario{
	name: "memory", group: "main", rank: 60,
	title: "Redis memory per waiting task", unit: bytesPerTask,
	tasks:  sizes{rebound: 20_000, asynq: 20_000, taskq: 20_000, bare: 20_000},
	target: target{must: 0.45, aim: 0.35, system: asynq},
	// Latency tracking allocates a histogram at the first use of each command.
	redisArgs: []string{"--latency-tracking", "no"},
	run:       weighBacklog,
})

// weighBacklog takes what the server frees when its keys go, so that
// connections, scripts and logs count against no system.
func weighBacklog(t *trial) error {
	if err := errors.Join(t.fill(), t.expectHeld(counts{live: t.n})); err != nil {
		return err
	}
	full, err := t.redis.usedBytes(t.ctx)
	if err != nil {
		return err
	}
	if err := t.redis.FlushAll(t.ctx).Err(); err != nil {
		return err
	}
	empty, err := t.redis.usedBytes(t.ctx)
	t.value = (full - empty) / float64(t.n)
	return err
}
