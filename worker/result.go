package worker

import (
	"context"
	"fmt"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

// HandleResult is [Handle] for a handler that returns a result; see
// [Attempt.SetResult].
func HandleResult[T, R any](w *Worker, kind queue.Kind[T], run func(context.Context, *Job[T]) (R, error), opts ...HandlerOption) {
	if run == nil {
		Handle(w, kind, nil, opts...)
		return
	}
	Handle(w, kind, func(ctx context.Context, job *Job[T]) error {
		result, err := run(ctx, job)
		if err != nil {
			return err
		}
		return job.SetResult(result)
	}, opts...)
}

// SetResult gives the task a result, which is stored if the handler succeeds. It is
// encoded as a payload is, and has the same limit; the error is permanent.
//
// The steps that follow in a flow can read it. Outside a flow it is kept for the
// task's [queue.Keep], or else for [queue.DefaultKeep].
func (a *Attempt) SetResult(result any) error {
	value, err := spec.EncodeValue(result)
	if err != nil {
		return retry.Permanent(fmt.Errorf("the result %w", err))
	}
	t := sealed.Open(a)
	return t.Stage(func(s *store.Staged) error {
		s.Result = value
		if _, step, child := t.Step.Parse(); step != "" && !child {
			s.Branch = spec.Branch(result, value)
		}
		return nil
	})
}

// WantsResult reports whether anyone has asked for the task's result: it has a
// [queue.Keep], or belongs to a flow. It is for the HTTP and shell handlers.
func (t *task) WantsResult() bool { return t != nil && t.watched() }
