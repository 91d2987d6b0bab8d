package worker

import (
	"fmt"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

// Again asks for another cycle of the task, with next as its payload, no sooner
// than delay after the handler succeeds. A cycle is no retry: it has all its
// retries, and an idempotency key of its own. Only the last cycle's result counts.
//
// Return its error, which is permanent, and not nil once CycleCount is MaxCycles.
func (j *Job[T]) Again(next T, delay time.Duration) error {
	t := sealed.Open(j.Attempt)
	return t.stage(func(s *staging) error {
		if j.CycleCount >= j.MaxCycles {
			return retry.Permanent(fmt.Errorf("the handler asked for another cycle after its last, of %d (see queue.MaxCycles)", j.MaxCycles))
		}
		task := queue.NewKind[T](t.Kind).Task(next)
		if err := task.Err(); err != nil {
			return retry.Permanent(fmt.Errorf("for the next cycle, %w", err))
		}
		s.Again, s.Next, s.delay = true, string(task.Payload()), max(delay, 0)
		return nil
	})
}
