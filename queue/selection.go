package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
)

// Selection is the live tasks that a filter matched at one time. It lets a
// program show their number, ask, and then change those very tasks.
type Selection struct {
	store *store.Store
	refs  map[string][]string // by queue
	count int
}

// Select finds the live tasks that the filter selects, in the given states or in
// any, and changes nothing. Like [Client.Cancel], it refuses an empty filter.
func (c *Client) Select(ctx context.Context, f Filter, states ...State) (*Selection, error) {
	states, err := statesAmong("select", states, liveStates...)
	if err == nil {
		err = f.checkDeliberate()
	}
	if err != nil {
		return nil, err
	}
	s, seen := &Selection{store: c.store, refs: map[string][]string{}}, map[[2]string]bool{}
	err = c.selectLive(ctx, f, states, func(task Info) {
		if key := [2]string{task.Queue, sealed.Open(task).Ref}; !seen[key] {
			seen[key], s.refs[task.Queue] = true, append(s.refs[task.Queue], key[1])
		}
	})
	if err != nil {
		return nil, err
	}
	s.count = len(seen)
	return s, nil
}

// Len is how many tasks were selected.
func (s *Selection) Len() int { return s.count }

// Cancel is [Client.Cancel] for those of the tasks that are still live.
func (s *Selection) Cancel(ctx context.Context) (int, error) {
	return s.change(ctx, (*store.Queue).Cancel)
}

// RunNow is [Client.RunNow] for those of the tasks that are scheduled or retrying.
func (s *Selection) RunNow(ctx context.Context) (int, error) {
	return s.change(ctx, (*store.Queue).RunNow)
}

func (s *Selection) change(ctx context.Context, apply func(*store.Queue, context.Context, []string) (int, error)) (changed int, err error) {
	for name, refs := range s.refs {
		q := s.store.Queue(name)
		for batch := range slices.Chunk(refs, store.BatchSize/2) {
			n, err := apply(q, ctx, batch)
			if changed += n; err == nil {
				err = q.Relay(ctx)
			}
			if err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

// selectLive visits the selected tasks. Those named by id are looked up, which
// finds one however fast it moves.
func (c *Client) selectLive(ctx context.Context, f Filter, states []State, visit func(Info)) error {
	m, err := f.compile()
	if err != nil {
		return err
	}
	if f.IDs != nil {
		return c.selectNamed(ctx, f, func(task Info) bool { return slices.Contains(states, task.State) && m.match(&task) }, visit)
	}
	for _, state := range states {
		for task, err := range c.Tasks(ctx, state, f) {
			if err != nil {
				return err
			}
			visit(task)
		}
	}
	return nil
}

func (c *Client) selectNamed(ctx context.Context, f Filter, selects func(Info) bool, visit func(Info)) error {
	queues := f.Queues
	if queues == nil {
		queues = []string{""}
	}
	for _, id := range f.IDs {
		for _, name := range queues {
			task, err := c.Lookup(ctx, name, id)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
			if err == nil && selects(task) {
				visit(task)
			}
		}
	}
	return nil
}
