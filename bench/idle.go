package main

import (
	"errors"
	"time"
)

// The sizes here are seconds to watch for.
var _ = register(&scenario{
	name: "idle", group: "slow", rank: 20, waits: true,
	title: "a worker idle on one queue, commands in scripts included", unit: commandsPerSecond,
	tasks:  sizes{rebound: 60, asynq: 60, taskq: 60},
	target: target{must: 1, aim: 0.5},
	setup:  setup{Untuned: true},
	run:    watchIdle,
})

// watchIdle has the worker run one task first, which shows that it works.
func watchIdle(t *trial) error {
	window := time.Duration(t.n) * time.Second
	t.limit(1)
	if err := t.fill(); err != nil {
		return err
	}
	t.startWorker(t.succeed)
	if err := errors.Join(t.awaitEmpty(1), t.sleep(window/10)); err != nil {
		return err
	}
	before, err := t.redis.stat(t.ctx, "total_commands_processed")
	if err := errors.Join(err, t.sleep(window)); err != nil {
		return err
	}
	after, err := t.redis.stat(t.ctx, "total_commands_processed")
	const ownCommands = 1 // the first INFO
	t.value = (after - before - ownCommands) / window.Seconds()
	t.note = "watched for " + window.String()
	return errors.Join(err, t.ledger.check(1))
}
