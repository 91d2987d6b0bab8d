package store

import (
	"context"
	"encoding/json"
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
	leases, err := q.store.client.ZRangeWithScores(ctx, q.key("leases"), 0, -1).Result()
	if err != nil {
		return nil, q.store.explain(err)
	}
	workers := make([]Worker, len(leases))
	for i, lease := range leases {
		w := &workers[i]
		w.ID, _ = lease.Member.(string)
		w.Expiry = int64(lease.Score)
		seen := map[int64]bool{}
		fields := q.store.client.HScan(ctx, q.workerKey(w.ID), 0, "", BatchSize).Iterator()
		for fields.Next(ctx) {
			field := fields.Val()
			if !fields.Next(ctx) {
				break
			}
			if field == "info" {
				_ = json.Unmarshal([]byte(fields.Val()), &w.WorkerInfo) // without it the worker has no name
			} else if claim := integer(field); claim > 0 && !seen[claim] {
				seen[claim] = true // a scan may return a field twice
				for _, ref := range splitRefs(fields.Val()) {
					w.Refs, w.claims = append(w.Refs, ref), append(w.claims, claim)
				}
			}
		}
		if err := fields.Err(); err != nil {
			return nil, q.store.explain(err)
		}
	}
	return workers, nil
}

// Records reads tasks by ref, leaving out those that are gone. They are not
// filled.
func (q *Queue) Records(ctx context.Context, refs []string) ([]*Record, error) {
	records := make([]*Record, 0, len(refs))
	for len(refs) > 0 {
		batch := refs[:min(len(refs), BatchSize)]
		refs = refs[len(batch):]
		stored, err := q.stored(ctx, batch)
		if err != nil {
			return nil, err
		}
		for i, ref := range batch {
			if stored[i] != "" {
				r := new(Record)
				r.decode(ref, stored[i])
				records = append(records, r)
			}
		}
	}
	return records, nil
}

// stored reads a batch of records as they are stored. One that is gone is "".
func (q *Queue) stored(ctx context.Context, refs []string) ([]string, error) {
	command := append(make(args, 0, 2+len(refs)), "hmget", q.key("tasks"))
	for i := range refs {
		command = append(command, &refs[i])
	}
	return q.store.strings(ctx, command...)
}
