package retry

import (
	"errors"
	"fmt"
	"time"
)

// Advice is what a handler's error says about the next try. The zero value
// means an ordinary failure, retried under the task's policy.
type Advice struct {
	// Permanent means that the task goes dead now.
	Permanent bool
	// Snooze means that the task runs again after Wait and uses no retry.
	Snooze bool
	// Wait is the length of a snooze, or the least delay before a retry.
	Wait time.Duration
}

// advised is an error that carries advice. Its text is that of the error that
// it wraps, so that advice does not split one cause of death into two.
type advised struct {
	err    error
	advice Advice
}

func (e *advised) Error() string { return e.err.Error() }
func (e *advised) Unwrap() error { return e.err }

// Permanent marks err as one that no retry can mend: the task goes dead at
// once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &advised{err, Advice{Permanent: true}}
}

// After marks err as a failure whose next try comes no sooner than d, even
// where d is over the policy's MaxInterval. It uses a retry. The result is a
// failure even when err is nil.
func After(d time.Duration, err error) error {
	if err == nil {
		err = errors.New("the handler asked for a retry")
	}
	return &advised{err, Advice{Wait: max(d, 0)}}
}

// Snooze returns an error that runs the task again after d without using a
// retry. Only the policy's MaxElapsed bounds how long a task can snooze.
func Snooze(d time.Duration) error {
	d = max(d, 0)
	return &advised{fmt.Errorf("snoozed for %v", d), Advice{Snooze: true, Wait: d}}
}

// Classify returns the advice that err carries, looking through %w and
// [errors.Join]. Where one mark wraps another, the outer one counts. Among
// joined errors, Permanent beats After, After beats Snooze, and the longest
// wait holds.
func Classify(err error) Advice {
	advice, _ := findAdvice(err)
	return advice
}

func findAdvice(err error) (advice Advice, found bool) {
	switch e := err.(type) { //nolint:errorlint // This is the walk of the tree; errors.As would stop at the first branch.
	case *advised:
		return e.advice, true
	case interface{ Unwrap() error }:
		return findAdvice(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, branch := range e.Unwrap() {
			a, ok := findAdvice(branch)
			if !ok {
				continue
			}
			if a.Permanent {
				return a, true
			}
			advice = Advice{Snooze: a.Snooze && (advice.Snooze || !found), Wait: max(advice.Wait, a.Wait)}
			found = true
		}
	}
	return advice, found
}
