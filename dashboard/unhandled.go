package dashboard

import (
	"context"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// kindSample is how many tasks at the head of a state have their kinds checked.
const kindSample = 100

// unhandled is a kind that no live worker of a queue handles, and the state in
// which a task of it was seen.
type unhandled struct {
	kind  string
	state queue.State
}

// findUnhandled looks at the next ready tasks, and at the next scheduled ones, since
// a worker puts back for a few seconds what it has no handler for.
func (s *server) findUnhandled(ctx context.Context, q queueSurvey) (found []unhandled, err error) {
	known := map[string]bool{}
	for _, w := range q.workers {
		for _, kind := range w.Kinds {
			known[kind] = known[kind] || !w.Lapsed
		}
	}
	for _, d := range []depth{{State: queue.Ready, Count: q.Ready}, {State: queue.Scheduled, Count: q.Scheduled}} {
		if d.Count == 0 {
			continue
		}
		records, err := s.head(ctx, q.Queue, d.State)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			if r.Kind != "" && !known[r.Kind] && (d.State == queue.Ready || r.Unhandled != 0) {
				known[r.Kind], found = true, append(found, unhandled{r.Kind, d.State})
			}
		}
	}
	return found, nil
}

// head reads the first tasks of a state without their large payloads, which a
// listing would fetch on every refresh.
func (s *server) head(ctx context.Context, name string, state queue.State) ([]*store.Record, error) {
	q := sealed.Open(s.queue).Queue(name)
	for page, err := range q.Pages(ctx, store.Range{State: string(state), PageSize: kindSample}) {
		if err != nil {
			return nil, err
		}
		return q.Records(ctx, page.Refs)
	}
	return nil, nil
}

// served reports whether the queue has a live worker.
func (q queueSurvey) served() bool {
	return slices.ContainsFunc(q.workers, func(w queue.WorkerInfo) bool { return !w.Lapsed })
}
