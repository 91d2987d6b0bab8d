package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reboundq/rebound/queue"
)

// The causes with which a worker cancels a handler; see [context.Cause].
var (
	// ErrShutdown means that the grace is over. If the handler returns an error,
	// its task is handed back without using a retry.
	ErrShutdown = errors.New("the worker is shutting down")
	// ErrCancelled means that an operator cancelled the task. If the handler
	// returns an error, the task ends, and that is no failure. It is [queue.ErrCancelled].
	ErrCancelled = queue.ErrCancelled
	// ErrLeaseLost means that another worker has the task now. What the handler
	// returns is ignored.
	ErrLeaseLost = errors.New("the worker lost its lease on the task")
)

// taskContext is a handler's context. A timer and its bookkeeping cost more than
// a quick task does, so the real context is made only when something asks for it.
type taskContext struct {
	parent   context.Context
	deadline time.Time

	mu    sync.Mutex
	real  context.Context
	stop  context.CancelCauseFunc
	cause error // why it was cancelled, if it was
}

func (c *taskContext) open(parent context.Context, now time.Time, timeout time.Duration) {
	c.parent, c.deadline = parent, now.Add(timeout)
}

func (c *taskContext) made() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.real == nil {
		cancellable, cancel := context.WithCancelCause(c.parent)
		if c.cause != nil {
			cancel(c.cause)
		}
		timed, stop := context.WithDeadline(cancellable, c.deadline)
		c.real, c.stop = timed, func(cause error) { cancel(cause); stop() }
	}
	return c.real
}

// cancel ends the context, and returns the cause of an earlier cancel, if any.
func (c *taskContext) cancel(cause error) (earlier error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return c.cause
	}
	if c.cause = cause; c.stop != nil {
		c.stop(cause)
	}
	return nil
}

func (c *taskContext) Deadline() (time.Time, bool) { return c.deadline, true }
func (c *taskContext) Done() <-chan struct{}       { return c.made().Done() }
func (c *taskContext) Err() error                  { return c.made().Err() }
func (c *taskContext) Value(key any) any           { return c.made().Value(key) }
