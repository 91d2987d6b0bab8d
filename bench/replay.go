package main

import (
	"context"
	"errors"
	"time"

	asynqlib "github.com/hibiken/asynq"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/queue"
)

var _ = register(&scenario{
	name: "replay", group: "main", rank: 40,
	title: "replay the dead, in short calls", unit: tasksPerSecond,
	tasks:  sizes{rebound: 100_000, asynq: asynqArchive},
	target: target{must: 1, aim: 2, system: asynq, longestCall: 10 * time.Millisecond},
	run:    replayDead,
})

// A replayer is a system that can make all its dead tasks ready again.
type replayer interface {
	replay(ctx context.Context) error
}

func (r *reboundSystem) replay(ctx context.Context) error {
	_, err := dlq.New(r.Client).Replay(ctx, queue.Filter{All: true}, dlq.ReplayOptions{})
	return err
}

func (a *asynqSystem) replay(context.Context) error {
	_, err := asynqlib.NewInspectorFromRedisClient(a.Client).RunAllArchivedTasks(a.queues[0])
	return err
}

// replayDead times the move from dead to ready, with no worker running.
func replayDead(t *trial) error {
	if err := t.fillDead(); err != nil {
		return err
	}
	if err := t.timed(func() error { return t.sys.(replayer).replay(t.ctx) }); err != nil {
		return err
	}
	return t.verify()
}

// fillDead enqueues the trial's tasks and has a worker send each to the dead.
func (t *trial) fillDead() error {
	if t.system == asynq {
		t.limit(asynqArchive)
	}
	if err := t.fill(); err != nil {
		return err
	}
	stop := t.startWorker(t.die)
	return errors.Join(t.awaitEmpty(1), stop(), t.expectHeld(counts{dead: t.n}))
}
