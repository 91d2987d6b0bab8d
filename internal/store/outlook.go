package store

import "context"

// Outlook says whether a queue has work now, and when it next will.
type Outlook struct {
	// Busy is set while tasks run or are ready in a queue that is neither paused
	// nor at its rate, or letters are not delivered.
	Busy bool
	// Live counts the tasks that are neither done nor dead.
	Live int64
	// Due is the earliest time at which a task may fall due, or 0.
	Due int64
	Totals
}

// Outlook reads the queue at one instant.
func (q *Queue) Outlook(ctx context.Context) (Outlook, error) {
	r, err := q.read(ctx, statsScript, nil)
	ready, running := r.number(StateReady), r.number(StateRunning)
	due := r.number("due")
	if step := r.number("breaker"); step > 0 && r.number(StateWaiting) > 0 && (due == 0 || step < due) {
		due = step
	}
	held := r.has("pause")
	if spent := r.number("spent_until"); spent > r.now && ready > 0 && !held {
		if held = true; due == 0 || spent < due {
			due = spent
		}
	}
	return Outlook{
		Busy:      running > 0 || ready > 0 && !held || r.has("outbox"),
		Live:      ready + running + r.number(StateScheduled) + r.number(StateRetrying) + r.number(StateWaiting),
		Due:       due,
		Succeeded: r.number("done"), Retried: r.number("retried"), Died: r.number("died"),
	}, err
}

// Wake makes every worker on the queue call in.
func (q *Queue) Wake(ctx context.Context) error {
	return q.store.explain(q.store.client.Publish(ctx, q.key("wake"), "look").Err())
}
