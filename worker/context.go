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

// scope is the context from which a runner's tasks derive theirs, one after
// another, until the worker cancels one of them with a cause.
type scope struct {
	context.Context
	cancel context.CancelCauseFunc
}

// renewed returns s, or a new scope if s is nil or used up.
func (s *scope) renewed(base context.Context) *scope {
	if s == nil || s.Err() != nil {
		s = new(scope)
		s.Context, s.cancel = context.WithCancelCause(base)
	}
	return s
}

// taskContext is a handler's context. A timer and its bookkeeping cost more than
// a quick task does, so the real context is made only when something asks for it.
type taskContext struct {
	scope    *scope
	deadline time.Time

	mu    sync.Mutex
	real  context.Context
	stop  context.CancelFunc
	cause error // why it was cancelled, if it was
}

func (c *taskContext) open(s *scope, now time.Time, timeout time.Duration) {
	c.scope, c.deadline = s, now.Add(timeout)
}

func (c *taskContext) made() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.real != nil:
	case c.cause == nil:
		c.real, c.stop = context.WithDeadline(c.scope.Context, c.deadline)
	default: // the scope may be another task's by now
		ended, cancel := context.WithCancelCause(context.WithoutCancel(c.scope.Context))
		cancel(c.cause)
		c.real = ended
	}
	return c.real
}

// cancel ends the context, and returns the cause of an earlier cancel, if any. The
// cause is context.Canceled once the handler has returned.
func (c *taskContext) cancel(cause error) (earlier error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return c.cause
	}
	if c.cause = cause; !errors.Is(cause, context.Canceled) {
		c.scope.cancel(cause)
	}
	if c.stop != nil {
		c.stop()
	}
	return nil
}

func (c *taskContext) Deadline() (time.Time, bool) { return c.deadline, true }
func (c *taskContext) Done() <-chan struct{}       { return c.made().Done() }
func (c *taskContext) Err() error                  { return c.made().Err() }
func (c *taskContext) Value(key any) any           { return c.made().Value(key) }
