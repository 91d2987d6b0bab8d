package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Attempt is one try at a task, apart from the type of its payload. It is what
// middleware sees.
type Attempt struct {
	sealedTask

	ID, Queue, Kind string
	// Key is the task's [queue.Key], if it has one.
	Key string
	// IdempotencyKey is the same on every attempt and replay of one task, and no
	// other task has it, even one with the same ID. Pass it to the services that
	// the handler calls, so that they can ignore a repeat.
	IdempotencyKey string
	// RetryCount is 0 on the first try and MaxRetries on the last.
	RetryCount, MaxRetries int
	// CycleCount starts at 1, and grows with each [Job.Again], up to MaxCycles.
	CycleCount, MaxCycles int
	// Payload is as it is stored: JSON, unless Binary is set. Middleware may
	// replace it before it is decoded.
	Payload []byte
	Binary  bool
	// Headers are those set with [queue.Header].
	Headers map[string]string
}

// Job is an attempt with its payload decoded.
type Job[T any] struct {
	*Attempt
	Payload T
}

// handler is all that the worker knows of one kind.
type handler struct {
	queue    string
	settings store.Settings
	run      queue.Handler[*Attempt]
	retryIf  func(error) bool
	// keep, in milliseconds, and maxCycles are those of the kind.
	keep      int64
	maxCycles int
	// parking is what a parked task reports, if the kind has a breaker.
	parking *store.BreakerReport
}

// HandlerOption is a setting for one handler.
type HandlerOption struct{ set func(*handler) error }

// RetryIf retries only the errors for which worth returns true; any other makes
// the task dead at once. It is not asked about a panic, nor about an error from
// package retry, which already says what to do.
func RetryIf(worth func(error) bool) HandlerOption {
	return HandlerOption{func(h *handler) error {
		h.retryIf = worth
		return nil
	}}
}

// undecodableError is a payload that does not fit its kind's type.
type undecodableError struct{ error }

func (e undecodableError) Unwrap() error { return e.error }

// Handle makes run the handler of a kind. Call it before [Worker.Run], which
// returns any mistake made here.
//
// The context ends at the task's timeout, and with the cause [ErrShutdown],
// [ErrCancelled] or [ErrLeaseLost]. The task keeps its slot until run returns.
func Handle[T any](w *Worker, kind queue.Kind[T], run func(context.Context, *Job[T]) error, opts ...HandlerOption) {
	w.register(kind.Name(), func() (*handler, error) {
		s := sealed.Open(kind)
		switch {
		case s == nil:
			return nil, errors.New("the kind is a zero value: make it with queue.NewKind")
		case s.Err != nil:
			return nil, s.Err
		case run == nil:
			return nil, errors.New("the handler is nil")
		}
		h := &handler{queue: s.Queue, settings: s.Or(w.defaults), keep: s.Keep, maxCycles: cmp.Or(s.MaxCycles, queue.DefaultMaxCycles)}
		h.run = func(ctx context.Context, a *Attempt) error {
			job := &Job[T]{Attempt: a}
			if err := kind.Decode(a.Payload, &job.Payload); err != nil {
				return undecodableError{fmt.Errorf("the payload does not fit kind %q: %w", a.Kind, err)}
			}
			return run(ctx, job)
		}
		for _, wrap := range slices.Backward(w.config.Middleware) {
			h.run = wrap(h.run)
		}
		for _, opt := range opts {
			if opt.set == nil {
				return nil, errors.New("an option is empty")
			}
			if err := opt.set(h); err != nil {
				return nil, err
			}
		}
		return h, nil
	})
}
