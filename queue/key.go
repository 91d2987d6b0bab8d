package queue

import "github.com/reboundq/rebound/internal/spec"

// Key names the tenant or entity that a task belongs to. A queue's per-key limit,
// a circuit breaker and the order of tasks each apply to one key at a time, and a
// filter can select by it.
func Key(key string) Option {
	return option("Key", spec.Task|spec.Kind, func(s *spec.Spec) error {
		s.Key = key
		return spec.CheckName("key", key)
	})
}

// Key returns the task's [Key], if it has one.
func (t Task) Key() string { return specOf(t.sealedSpec).Key }

// Ordered runs the ordered tasks of one [Key] one at a time, in the order in which
// they entered the queue. A task keeps its turn through delays, retries and
// crashes, until it is done, dead or cancelled. A replayed one joins the end of
// the line. A task without a key is refused.
func Ordered() Option {
	return option("Ordered", spec.Task|spec.Kind, func(s *spec.Spec) error {
		s.Ordered = true
		return nil
	})
}
