package faults

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
)

// Scene is one scenario: a client, a ledger, and the workers and tasks that it made.
type Scene struct {
	*rig.Rig
	Ledger *Ledger
	// Lossy says that Redis itself loses writes, as in a failover. An outcome
	// may then be stored twice, but no accepted task may be lost.
	Lossy bool
	// Others says that tasks which the scene did not number end here too, so
	// Redis's totals cannot be checked against it.
	Others bool

	url, prefix string

	mu        sync.Mutex
	processes []*Process
	tasks     []fate // by number, less one
}

// fate is what a task's producer knows.
type fate struct {
	accepted, unsure bool
	dies             bool
	// excused is set for a task that the scenario itself removes.
	excused bool
}

// New starts a scene on a fresh server.
func New(t *testing.T) *Scene {
	t.Helper()
	return On(t, redistest.Real(t))
}

// On starts a scene on the given server.
func On(t *testing.T, server *redistest.Server) *Scene {
	t.Helper()
	s := At(t, server.URL(), "")
	s.Server = server
	return s
}

// At starts a scene whose client and workers use url, and prefix unless that is
// empty. Its Server is nil.
func At(t *testing.T, url, prefix string, opts ...queue.Option) *Scene {
	t.Helper()
	s := &Scene{Rig: &rig.Rig{T: t}, url: url, prefix: prefix}
	var err error
	s.Ledger, err = openLedger(filepath.Join(t.TempDir(), "ledger"))
	s.must(err)
	s.Client, err = queue.Open(t.Context(), url, append(opts, queue.Prefix(cmp.Or(prefix, queue.DefaultPrefix)))...)
	s.must(err)
	t.Cleanup(func() {
		for _, p := range s.processes {
			p.end()
		}
		s.must(errors.Join(s.Close(), s.Ledger.file.Close()))
	})
	return s
}

// Number gives a plan its place in the ledger, for a scenario that enqueues it
// by other means. It then counts as accepted.
func (s *Scene) Number(plan Plan) Plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = append(s.tasks, fate{accepted: true, dies: plan.dies()})
	plan.N = len(s.tasks)
	return plan
}

// Excuse takes a task out of the final check, if the scenario removes it.
func (s *Scene) Excuse(number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks[number-1].excused = true
}

// Add enqueues n tasks with one plan, all of which must be accepted, and
// returns their ids.
func (s *Scene) Add(n int, plan Plan, opts ...queue.Option) []string {
	s.T.Helper()
	ids, err := s.Offer(slices.Repeat([]Plan{plan}, n), opts...)
	s.must(err)
	return ids
}

// Offer enqueues tasks that may be refused, and keeps track of which were. Any
// goroutine may call it.
func (s *Scene) Offer(plans []Plan, opts ...queue.Option) ([]string, error) {
	tasks, numbers := make([]queue.Task, len(plans)), make([]int, len(plans))
	for i, plan := range plans {
		plan = s.Number(plan)
		tasks[i], numbers[i] = Planned.Task(plan, opts...), plan.N
	}
	ids, err := s.EnqueueAll(s.T.Context(), tasks)
	if batch, ok := errors.AsType[*queue.BatchError](err); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, failed := range batch.Failed {
			f := &s.tasks[numbers[failed.Index]-1]
			f.accepted, f.unsure = false, errors.Is(failed.Err, queue.ErrUnknownOutcome)
		}
	}
	return ids, err
}

// Load offers a few tasks at a steady pace, until stop is called. That returns
// the errors of the enqueues.
func (s *Scene) Load(plan Plan, opts ...queue.Option) (stop func() error) {
	quit, result := make(chan struct{}), make(chan error, 1)
	go func() {
		var errs error
		for {
			_, err := s.Offer(slices.Repeat([]Plan{plan}, 4), opts...)
			errs = errors.Join(errs, err)
			select {
			case <-quit:
				result <- errs
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	stop = sync.OnceValue(func() error {
		close(quit)
		return <-result
	})
	s.T.Cleanup(func() { _ = stop() })
	return stop
}

// Reach waits until the ledger has n entries of one kind. It gives up only when
// their number has stood still for long.
func (s *Scene) Reach(what What, n int) {
	s.T.Helper()
	for seen := s.Ledger.Count(what); seen < n; seen = s.Ledger.Count(what) {
		redistest.Eventually(s.T, fmt.Sprintf("%d × %s, having %d", n, what, seen), func() bool { return s.Ledger.Count(what) > seen })
	}
}

// Flowing waits until a task that is enqueued from now on has succeeded.
func (s *Scene) Flowing() {
	s.T.Helper()
	s.mu.Lock()
	last := len(s.tasks)
	s.mu.Unlock()
	from := len(s.Ledger.All())
	redistest.Eventually(s.T, "work goes on", func() bool {
		return slices.ContainsFunc(s.Ledger.All()[from:], func(e Entry) bool { return e.What == Succeeded && e.Task > last })
	})
}

func (s *Scene) must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}
