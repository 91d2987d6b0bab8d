package queue

import (
	"errors"
	"fmt"
	"strings"

	"github.com/reboundq/rebound/internal/store"
)

// Errors to test for with [errors.Is].
var (
	// ErrDuplicate refuses a task because another stands in its way, such as one
	// with the same [ID]. The error names that task's state.
	ErrDuplicate = store.ErrDuplicate
	// ErrUnknownOutcome means that Redis may or may not have taken the call. An
	// enqueue returns the task's id with it, for [Client.Lookup].
	ErrUnknownOutcome = store.ErrUnknownOutcome
	// ErrNotReplicated means that [WaitForReplicas] timed out. The task is
	// stored and will run, unless a failover loses it, so the error is also an
	// [ErrUnknownOutcome].
	ErrNotReplicated = store.ErrNotReplicated
	// ErrFull refuses a task because Redis is at its memory limit.
	ErrFull = store.ErrFull
	// ErrNewerFormat refuses a queue that a later version of Rebound has stored.
	ErrNewerFormat = store.ErrNewerFormat
	// ErrClosed refuses a call on a closed client.
	ErrClosed = store.ErrClosed
	// ErrNotFound means that no stored task has the id. A task that succeeded is
	// no longer stored, unless it has left a record; see [Keep].
	ErrNotFound = store.ErrNotFound
	// ErrAmbiguous means that the id is in several queues, and none was named.
	ErrAmbiguous = errors.New("the id is in several queues")
)

// TaskError is why one task of a batch was refused, or its outcome is unknown.
type TaskError struct {
	// Index is the task's place in the batch.
	Index int
	// ID is set only if Err is an [ErrUnknownOutcome].
	ID  string
	Err error
}

// BatchError lists, in order, the tasks of a batch that are not known to be
// enqueued. All the others are. [errors.Is] looks through it at each one's error.
type BatchError struct {
	Failed []TaskError
	// Total is the size of the batch.
	Total int
}

func (e *BatchError) Error() string {
	const shown = 3
	parts := []string{fmt.Sprintf("%d of %d tasks are not known to be enqueued", len(e.Failed), e.Total)}
	for _, f := range e.Failed[:min(len(e.Failed), shown)] {
		parts = append(parts, fmt.Sprintf("task %d: %v", f.Index, f.Err))
	}
	if len(e.Failed) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(e.Failed)-shown))
	}
	return strings.Join(parts, "; ")
}

// Unwrap returns each failed task's error.
func (e *BatchError) Unwrap() []error {
	errs := make([]error, len(e.Failed))
	for i, f := range e.Failed {
		errs[i] = f.Err
	}
	return errs
}
