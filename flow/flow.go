package flow

import (
	"context"
	"errors"
	"fmt"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotFound means that no flow has the id, or that its retention is over.
	ErrNotFound = store.ErrNoFlow
	// ErrEnded refuses to change a flow that has ended. From [Flow.Wait] it means
	// that the flow ended in another state than [Done].
	ErrEnded = store.ErrFlowEnded
	// ErrAnswered refuses an answer to an approval that has one, has timed out or
	// was skipped.
	ErrAnswered = store.ErrAnswered
	// ErrBlocked is from [Flow.Wait], for a flow that a dead task holds.
	ErrBlocked = errors.New("the flow is blocked")
	// ErrSkipped is from [Result] and [Children], for a step that did not run.
	ErrSkipped = errors.New("the step was skipped")
)

// Flow is a handle on one stored flow, from [Start] or [Find].
type Flow struct {
	// ID is the flow's id, and Queue where its state is kept.
	ID, Queue string

	store *store.Store
	flow  store.Flow
}

func newFlow(q *queue.Client, f store.Flow) *Flow {
	return &Flow{ID: f.ID, Queue: f.Home, store: sealed.Open(q), flow: f}
}

// Find returns the flow with the given id. It looks in the named queues, or else in
// all, and an id in several is [queue.ErrAmbiguous].
func Find(ctx context.Context, q *queue.Client, id string, queues ...string) (*Flow, error) {
	st := sealed.Open(q)
	names, err := st.Queues(ctx, queues...)
	if err != nil {
		return nil, err
	}
	var (
		found store.Flow
		homes []string
	)
	for _, name := range names {
		if f, err := st.Queue(name).FindFlow(ctx, id); err == nil {
			found, homes = f, append(homes, name)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	switch len(homes) {
	case 0:
		return nil, fmt.Errorf("%w: %q", ErrNotFound, id)
	case 1:
		return newFlow(q, found), nil
	default:
		return nil, fmt.Errorf("%w: flow %q is in %q (name one)", queue.ErrAmbiguous, id, homes)
	}
}

func (f *Flow) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s flow %q: %w", doing, f.ID, err)
}

// Approve answers an approval with yes. data, which may be nil, is the approval's
// result. An answer that comes before the flow reaches the step is kept, and a
// second one is refused with [ErrAnswered].
func (f *Flow) Approve(ctx context.Context, step string, data any) error {
	return f.explain(fmt.Sprintf("approve %q of", step), f.answer(ctx, step, "approved", data))
}

// Reject is [Flow.Approve] with no.
func (f *Flow) Reject(ctx context.Context, step string, data any) error {
	return f.explain(fmt.Sprintf("reject %q of", step), f.answer(ctx, step, "rejected", data))
}

func (f *Flow) answer(ctx context.Context, step, answer string, data any) error {
	if err := spec.CheckName("step name", step); err != nil {
		return err
	}
	value, err := spec.EncodeValue(data)
	if err != nil {
		return fmt.Errorf("the data %w", err)
	}
	return f.store.Answer(ctx, f.flow, step, answer, value, spec.Branch(data, value))
}

// Cancel ends the flow and cancels its live tasks, running ones included. Its dead
// tasks stay in the dead-letter queue, and can no longer be replayed.
func (f *Flow) Cancel(ctx context.Context) error {
	return f.explain("cancel", f.store.CancelFlow(ctx, f.flow))
}

// Wait returns the flow once it is [Done]. It returns it with [ErrEnded] if it ends
// in another way, and with [ErrBlocked] as soon as one of its tasks is dead. It does
// not poll where Redis allows pub/sub.
func (f *Flow) Wait(ctx context.Context) (Info, error) {
	for {
		if err := f.store.AwaitFlow(ctx, f.flow); err != nil {
			return Info{}, f.explain("wait for", err)
		}
		info, err := f.Show(ctx)
		switch {
		case err != nil || info.State == Done:
			return info, err
		case info.State.Ended():
			return info, f.explain("wait for", fmt.Errorf("%w: %s", ErrEnded, info.Reason))
		case info.State == Blocked:
			return info, f.explain("wait for", fmt.Errorf("%w: %s", ErrBlocked, info.blocker()))
		}
	}
}

func (i Info) blocker() string {
	for _, s := range i.Steps {
		if s.Children.Dead > 0 {
			return fmt.Sprintf("%d of the children of step %q are dead", s.Children.Dead, s.Name)
		}
		if s.State == StepDead {
			return fmt.Sprintf("step %q is dead: %s", s.Name, s.Error)
		}
	}
	return "one of its tasks is dead"
}
