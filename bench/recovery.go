package main

import (
	"errors"
	"time"
)

// taskq is left out: by default it waits five minutes.
var _ = register(&scenario{
	name: "recovery", group: "slow", rank: 10, waits: true,
	title: "kill -9 until the task runs again", unit: seconds,
	tasks:  sizes{rebound: 1, asynq: 1},
	target: target{must: 15, aim: 10},
	setup:  setup{Untuned: true},
	run:    recoverFromKill,
})

// recoverFromKill kills a worker just after it starts the task, when its lease
// has longest to run, with a second worker up.
func recoverFromKill(t *trial) error {
	t.limit(1)
	victim, err := t.spawnWorker(true)
	if err != nil {
		return err
	}
	if err := errors.Join(t.fill(), victim.begin(), t.awaitRuns(1)); err != nil {
		return err
	}
	stop := t.startWorker(t.succeed)
	victim.kill()
	killed := time.Now()
	if err := t.awaitRuns(2); err != nil {
		return err
	}
	t.value = time.Since(killed).Seconds()
	return errors.Join(t.awaitEmpty(2), stop(), t.ledger.check(2))
}
