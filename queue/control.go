package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
)

// liveStates has the waiting first, so that a cancel does not release a task only
// to cancel it next.
var liveStates = []State{Waiting, Scheduled, Retrying, Ready, Running}

// Cancel ends the live tasks that the filter selects, in the given states or in
// any, and returns their number, with an error too. A cancelled task is deleted,
// and does not count as a failure.
//
// A running task's context is cancelled. It ends when its handler returns, and is
// done after all if that succeeds.
func (c *Client) Cancel(ctx context.Context, f Filter, states ...State) (int, error) {
	repeat := len(states) == 0
	states, err := statesAmong("cancel", states, liveStates...)
	if err != nil {
		return 0, err
	}
	// What is enqueued later is left alone, or producers could keep this going.
	if bound := c.Now().Add(time.Second); f.checkDeliberate() == nil && f.Until.IsZero() && bound.After(f.Since) {
		f.Until = bound
	}
	// A task may move to a state that a pass has been through. But among given states
	// a second pass would find the tasks that took the places of the cancelled.
	for total := 0; ; {
		n, err := c.change(ctx, f, states, (*store.Queue).Cancel)
		if total += n; n == 0 || !repeat || err != nil {
			return total, err
		}
	}
}

// RunNow makes the scheduled and retrying tasks that the filter selects due at
// once, or only those in the given one of these states, and returns their number,
// with an error too. It takes each task once, so one that fails again meanwhile
// waits out its next backoff.
func (c *Client) RunNow(ctx context.Context, f Filter, states ...State) (int, error) {
	states, err := statesAmong("run now", states, Retrying, Scheduled)
	if err != nil {
		return 0, err
	}
	return c.change(ctx, f, states, (*store.Queue).RunNow)
}

// statesAmong checks the states given to an action. None stands for all that it allows.
func statesAmong(action string, given []State, allowed ...State) ([]State, error) {
	for _, state := range given {
		if !slices.Contains(allowed, state) {
			return nil, fmt.Errorf("%w: a task to %s is one of %s, not %q", ErrBadFilter, action, allowed, state)
		}
	}
	if len(given) == 0 {
		return allowed, nil
	}
	return given, nil
}

// change applies a call to the selected tasks, in batches. It selects them all
// first, since a change moves other tasks.
func (c *Client) change(ctx context.Context, f Filter, states []State, apply func(*store.Queue, context.Context, []string) (int, error)) (changed int, err error) {
	if err := f.checkDeliberate(); err != nil {
		return 0, err
	}
	selected, seen := map[string][]string{}, map[[2]string]bool{}
	err = c.selectLive(ctx, f, states, func(task Info) {
		if key := [2]string{task.Queue, sealed.Open(task).Ref}; !seen[key] {
			seen[key], selected[task.Queue] = true, append(selected[task.Queue], key[1])
		}
	})
	if err != nil {
		return 0, err
	}
	for name, refs := range selected {
		q := c.store.Queue(name)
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
