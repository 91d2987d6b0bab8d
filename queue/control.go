package queue

import (
	"context"
	"fmt"
	"slices"
	"time"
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
		selected, err := c.Select(ctx, f, states...)
		if err != nil {
			return total, err
		}
		n, err := selected.Cancel(ctx)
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
	selected, err := c.Select(ctx, f, states...)
	if err != nil {
		return 0, err
	}
	return selected.RunNow(ctx)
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
