package queue

import (
	"context"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// WorkerInfo is one worker on one queue.
type WorkerInfo struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	// Concurrency is the worker's number of slots, over all its queues.
	Concurrency int `json:"concurrency"`
	// Kinds names the kinds that it has handlers for.
	Kinds     []string  `json:"kinds"`
	StartedAt time.Time `json:"started_at"`
	// Lapsed is set for a worker that has let its lease run out. Another worker
	// will recover its tasks.
	Lapsed bool `json:"lapsed"`
	// Running is how many of the queue's tasks it holds, and Tasks the first few,
	// without any large payload or history.
	Running int    `json:"running"`
	Tasks   []Info `json:"tasks"`
}

// Workers returns the workers on the named queues, or on all.
func (c *Client) Workers(ctx context.Context, queues ...string) ([]WorkerInfo, error) {
	const tasksShown = 10
	names, err := c.store.Queues(ctx, queues...)
	if err != nil {
		return nil, err
	}
	var all []WorkerInfo
	for _, name := range names {
		q := c.store.Queue(name)
		workers, err := q.Workers(ctx)
		if err != nil {
			return nil, err
		}
		for _, w := range workers {
			info := WorkerInfo{
				Name: w.Name, Queue: name, Concurrency: w.Concurrency, Kinds: w.Kinds, StartedAt: instant(w.StartedAt),
				Lapsed: w.Expiry < c.store.Now(), Running: len(w.Refs),
			}
			if info.Lapsed && info.Running == 0 {
				continue
			}
			records, err := q.Records(ctx, w.Refs[:min(len(w.Refs), tasksShown)])
			if err != nil {
				return nil, err
			}
			for _, r := range records {
				info.Tasks = append(info.Tasks, describe(store.Found{Record: r, Queue: name, State: store.StateRunning, Worker: w.Name}))
			}
			all = append(all, info)
		}
	}
	return all, nil
}
