package queue

import (
	"errors"
	"fmt"
	"time"

	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
)

// Unique refuses a task with a [*UniqueError] while another with the same unique
// key is live in its queue. The key comes free when that task ends, in whatever
// way. Tasks of all kinds share the queue's unique keys.
func Unique(key string) Option {
	return option("Unique", spec.Task|spec.Kind, func(s *spec.Spec) error {
		s.Unique = key
		return spec.CheckName("unique key", key)
	})
}

// UniqueFor keeps a task's [Unique] key taken for d after the task succeeds. Any
// other end frees the key at once. On a task without one it has no effect, so a
// kind can set it for those of its tasks that are unique.
func UniqueFor(d time.Duration) Option {
	return option("UniqueFor", spec.Task|spec.Kind, func(s *spec.Spec) error {
		if d < 0 {
			return fmt.Errorf("%s is negative", d)
		}
		s.UniqueFor = store.Millis(d)
		return nil
	})
}

// UniqueError refuses a task because its [Unique] key is taken. It is also an
// [ErrDuplicate].
type UniqueError struct {
	// ID is the task that has the key.
	ID string
	// Until is when the key comes free, if that task has succeeded and [UniqueFor]
	// keeps it. It is zero while the task is live.
	Until time.Time
}

func (e *UniqueError) Error() string { return (*store.UniqueError)(e).Error() }

// Unwrap returns [ErrDuplicate].
func (e *UniqueError) Unwrap() error { return ErrDuplicate }

// publicRefusal gives a refusal the type that callers can name.
func publicRefusal(err error) error {
	if taken, ok := errors.AsType[*store.UniqueError](err); ok {
		return (*UniqueError)(taken)
	}
	return err
}
