package queue

import (
	"context"

	"github.com/reboundq/rebound/internal/store"
)

// Unhandled is a kind that none of some workers handles, and the state in which a
// task of it was seen.
type Unhandled struct {
	Kind  string
	State State
}

// Unhandled finds the kinds in a queue that no live one of the workers, as
// [Client.Workers] returns them, has a handler for. It looks at the next 100 ready
// tasks, and at the next 100 scheduled ones for those that a worker has put back.
func (c *Client) Unhandled(ctx context.Context, queue string, workers []WorkerInfo) ([]Unhandled, error) {
	if _, err := c.store.Queues(ctx, queue); err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, w := range workers {
		for _, kind := range w.Kinds {
			known[kind] = known[kind] || !w.Lapsed
		}
	}
	var found []Unhandled
	for _, state := range []State{Ready, Scheduled} {
		records, err := head(ctx, c.store.Queue(queue), state)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			if r.Kind != "" && !known[r.Kind] && (state == Ready || r.Unhandled != 0) {
				known[r.Kind], found = true, append(found, Unhandled{r.Kind, state})
			}
		}
	}
	return found, nil
}

// head reads the first tasks of a state, without their large payloads.
func head(ctx context.Context, q *store.Queue, state State) ([]*store.Record, error) {
	for page, err := range q.Pages(ctx, store.Range{State: string(state), PageSize: 100}) {
		if err != nil {
			return nil, err
		}
		return q.Records(ctx, page.Refs)
	}
	return nil, nil
}
