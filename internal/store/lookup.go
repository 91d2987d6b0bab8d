package store

import (
	"context"
	"slices"
)

var lookupScript = readScript("lookup")

// The states of a task.
const (
	StateScheduled = "scheduled"
	StateReady     = "ready"
	StateRunning   = "running"
	StateRetrying  = "retrying"
	StateWaiting   = "waiting"
	StateDead      = "dead"
)

// Found is a task and where it stands.
type Found struct {
	*Record
	Queue string
	State string
	// Score is its score in the sorted set of its state: for a scheduled or
	// retrying task, when it is due.
	Score int64
	// Worker is the name of the worker that holds a running task.
	Worker string
	// Trace sets Progress for a running task, and Ending for one that has ended.
	Progress Progress
	Ending   *Ending
}

// Lookup returns the filled task with the given id, or ErrNotFound.
func (q *Queue) Lookup(ctx context.Context, id string) (Found, error) {
	r, err := q.read(ctx, lookupScript, args{}.add("id", id))
	if err != nil {
		return Found{}, err
	}
	if len(r.items) == 0 {
		return Found{}, ErrNotFound
	}
	found := Found{Record: new(Record), Queue: q.name, State: r.text("state"), Score: r.number("score")}
	found.decode(r.items[0], r.items[1])
	if found.State == "" {
		found.State = StateReady
		workers, err := q.Workers(ctx)
		if err != nil {
			return Found{}, err
		}
		for _, w := range workers {
			if slices.Contains(w.Refs, found.Ref) {
				found.State, found.Worker = StateRunning, w.Name
			}
		}
	}
	return found, q.Fill(ctx, found.Record)
}
