package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var errNoFlow = retry.Permanent(errors.New("the task is not part of a flow"))

// flowOf returns the flow that a running task belongs to.
func flowOf[T any](job *worker.Job[T]) (*Flow, error) {
	if id, _ := job.Flow(); id == "" {
		return nil, errNoFlow
	}
	task := sealed.Open(job.Attempt)
	f, _, _ := task.Step.Parse()
	return newFlow(task.Client(), f), nil
}

// Result returns, to a step's handler, the result of an earlier step of its flow.
// A step that set none gives the zero R, and a skipped one [ErrSkipped].
//
// The handler can return any error as it is: those that a retry cannot mend are
// permanent.
func Result[R, T any](ctx context.Context, job *worker.Job[T], step string) (result R, err error) {
	f, err := flowOf(job)
	if err != nil {
		return result, err
	}
	return f.Result[R](ctx, step)
}

// Result is the function [Result] from outside the flow, for as long as that is retained.
func (f *Flow) Result[R any](ctx context.Context, step string) (result R, err error) {
	node, err := f.finished(ctx, step)
	values := []store.Value{node.Result}
	if err == nil {
		err = f.store.FlowValues(ctx, f.flow, values)
	}
	if err == nil {
		result, err = decode[R](values[0])
	}
	return result, f.explain(fmt.Sprintf("read step %q of", step), err)
}

// Children returns, to a step's handler, the results of all the children of an
// earlier step, in the order in which they were added. One that set no result, or
// was refused as a duplicate, gives the zero R. Errors are as for [Result].
func Children[R, T any](ctx context.Context, job *worker.Job[T], step string) ([]R, error) {
	f, err := flowOf(job)
	if err != nil {
		return nil, err
	}
	results, err := children[R](ctx, f, step)
	return results, f.explain(fmt.Sprintf("read the children of step %q of", step), err)
}

func children[R any](ctx context.Context, f *Flow, step string) ([]R, error) {
	node, err := f.finished(ctx, step)
	if err != nil {
		return nil, err
	}
	values, err := f.store.ChildResults(ctx, f.flow, step, node)
	if err != nil {
		return nil, err
	}
	results := make([]R, len(values))
	for i, value := range values {
		if results[i], err = decode[R](value); err != nil {
			return nil, fmt.Errorf("child %d: %w", i, err)
		}
	}
	return results, nil
}

func decode[R any](value store.Value) (R, error) {
	result, err := spec.DecodeValue[R](value.Data(), value.Binary())
	if err != nil {
		err = retry.Permanent(err)
	}
	return result, err
}

// finished reads a step that has run or been answered.
func (f *Flow) finished(ctx context.Context, step string) (node store.FlowNode, err error) {
	_, nodes, err := f.store.FlowNodes(ctx, f.flow, step)
	switch {
	case errors.Is(err, ErrNotFound), errors.Is(err, store.ErrNoStep):
		return node, retry.Permanent(err)
	case err != nil:
		return node, err
	case StepState(nodes[0].State) == StepSkipped:
		return node, retry.Permanent(ErrSkipped)
	case nodes[0].Ended == 0:
		return node, retry.Permanent(errors.New("it has not finished (a step can rely only on those that it follows)"))
	}
	return nodes[0], nil
}

// Spawn adds children to the running step, in any queues. They start only if the
// handler succeeds, and then exactly once, so a retry doubles none. The steps that
// follow wait for them all, and read their results with [Children].
//
// A child may call Spawn too, which adds to the same step. The tasks pass through
// the client's middleware. After an error none of them is added.
//
// Children are stored even if Redis is past its maxmemory, so that the flow can end.
func Spawn[T any](ctx context.Context, job *worker.Job[T], tasks ...queue.Task) error {
	f, err := flowOf(job)
	if err != nil || len(tasks) == 0 {
		return err
	}
	_, step := job.Flow()
	parent, at := sealed.Open(job.Attempt), f.flow.Address(step, true)
	return sealed.Tools(parent.Client()).Through(ctx, slices.Clone(tasks), func(_ context.Context, tasks []queue.Task) error {
		for i, task := range tasks {
			if err := task.Err(); err != nil {
				return retry.Permanent(fmt.Errorf("child %d: %w", i, err))
			}
		}
		return parent.Stage(func(s *store.Staged) error {
			total := len(tasks)
			for _, added := range s.Children {
				total += len(added)
			}
			if total > MaxChildren {
				return retry.Permanent(fmt.Errorf("the attempt adds %d children, and the limit is %d", total, MaxChildren))
			}
			if s.Children == nil {
				s.Children = map[string][]store.Encoded{tasks[0].Queue(): make([]store.Encoded, 0, len(tasks))}
			}
			for _, task := range tasks {
				_, encoded := encode(f.store, task, at)
				s.Children[task.Queue()] = append(s.Children[task.Queue()], encoded)
			}
			return nil
		})
	})
}
