package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/redis/go-redis/v9"
)

// WorkerInfo is what a worker says about itself when it joins a queue.
type WorkerInfo struct {
	Name        string   `json:"name"`
	Concurrency int      `json:"concurrency"`
	Kinds       []string `json:"kinds"`
	StartedAt   int64    `json:"started_at"`
}

// Worker is one incarnation on a queue, and the refs that it holds.
type Worker struct {
	WorkerInfo
	ID string
	// Expiry is when its lease ends, or 0 once that is revoked.
	Expiry int64
	Refs   []string
	// claims has the number of the claim that each ref came in.
	claims []int64
}

// Workers reads the queue's workers one by one, so on a busy queue a task may
// show under two or none.
func (q *Queue) Workers(ctx context.Context) ([]Worker, error) {
	var leases []redis.Z
	err := q.store.ask(ctx, func() (err error) {
		leases, err = q.store.client.ZRangeWithScores(ctx, q.key("leases"), 0, -1).Result()
		return err
	})
	if err != nil {
		return nil, err
	}
	workers := make([]Worker, len(leases))
	for i, lease := range leases {
		w := &workers[i]
		w.ID, _ = lease.Member.(string)
		w.Expiry = int64(lease.Score)
		err := q.scanHash(ctx, q.workerKey(w.ID), func(field, value string) {
			if field == "info" {
				_ = json.Unmarshal([]byte(value), &w.WorkerInfo) // without it the worker has no name
			} else if claim := integer(field); claim > 0 {
				for _, ref := range splitRefs(value) {
					w.Refs, w.claims = append(w.Refs, ref), append(w.claims, claim)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return workers, nil
}

// overWorkers runs a script that reads every worker's claims, as
// shared/workers.lua says, until the workers hold still for it.
func (q *Queue) overWorkers(ctx context.Context, s *script, a args,
	run func(context.Context, *call, func() bool) (reply, error),
) (reply, error) {
	for {
		workers, err := q.store.strings(ctx, "zrange", q.key("leases"), 0, -1)
		if err != nil {
			return reply{}, err
		}
		c := q.newCall(s, slices.Clip(a).texts("workers", workers))
		for _, worker := range workers {
			c.extra = append(c.extra, q.workerKey(worker))
		}
		if r, err := run(ctx, c, nil); !r.has("moved") {
			return r, err
		}
	}
}
