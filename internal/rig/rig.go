// Package rig is what tests of the public API share: a client on a test server,
// workers that stop with the test, and a check of the stored state at its end.
package rig

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// Quick is a policy whose retries are all but immediate.
var Quick = queue.Retry(retry.Policy{Initial: time.Millisecond, MaxInterval: 2 * time.Millisecond})

// Rig is a client for one test.
type Rig struct {
	*queue.Client
	T      *testing.T
	Server *redistest.Server
	// Damaged turns off the check at the end, for a test that breaks the data.
	Damaged bool
}

// Each runs test on miniredis and on a real server, in parallel.
func Each(t *testing.T, test func(t *testing.T, r *Rig)) {
	t.Helper()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) { test(t, New(t, s)) })
}

// New connects to a server. When the test ends, Doctor must find nothing broken.
func New(t *testing.T, s *redistest.Server, opts ...queue.Option) *Rig {
	t.Helper()
	q, err := queue.Open(t.Context(), s.URL(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	r := &Rig{Client: q, T: t, Server: s}
	t.Cleanup(func() {
		if !r.Damaged && !t.Failed() {
			for _, problem := range r.Broken() {
				t.Errorf("doctor: %s", problem)
			}
		}
		if err := q.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// Broken returns what Doctor finds broken.
func (r *Rig) Broken() (problems []string) {
	r.T.Helper()
	findings, err := r.Doctor(context.WithoutCancel(r.T.Context()))
	if err != nil {
		r.T.Fatal(err)
	}
	for _, f := range findings {
		if f.Severity == queue.Broken {
			problems = append(problems, f.Message)
		}
	}
	return problems
}

// Put enqueues tasks and returns their ids.
func (r *Rig) Put(tasks ...queue.Task) []string {
	r.T.Helper()
	ids, err := r.EnqueueAll(r.T.Context(), tasks)
	if err != nil {
		r.T.Fatal(err)
	}
	return ids
}

// Count returns the stats of one queue.
func (r *Rig) Count(name string) queue.Stats {
	r.T.Helper()
	stats, err := r.Stats(r.T.Context(), name)
	if err != nil {
		r.T.Fatal(err)
	}
	return stats[0]
}

// Drained waits until no queue has a live task.
func (r *Rig) Drained() {
	r.T.Helper()
	redistest.Eventually(r.T, "every queue is drained", func() bool {
		stats, err := r.Stats(r.T.Context())
		return err == nil && !slices.ContainsFunc(stats, func(s queue.Stats) bool { return s.Live() > 0 })
	})
}

// Await waits until a task is in a state, and returns it.
func (r *Rig) Await(id string, state queue.State) (info queue.Info) {
	r.T.Helper()
	redistest.Eventually(r.T, "task "+id+" is "+string(state), func() bool {
		var err error
		info, err = r.Lookup(r.T.Context(), "", id)
		return err == nil && info.State == state
	})
	return info
}

// Worker makes a worker that logs nothing unless config has a logger.
func (r *Rig) Worker(config worker.Config) *worker.Worker {
	r.T.Helper()
	if config.Logger == nil {
		config.Logger = zap.NewNop()
	}
	w, err := worker.New(r.Client, config)
	if err != nil {
		r.T.Fatal(err)
	}
	return w
}

// Start runs a worker until stop is called, which returns Run's error. If the test
// does not call it, the worker stops with the test and must do so cleanly.
func (r *Rig) Start(w *worker.Worker) (stop func() error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.T.Context()))
	result := make(chan error, 1)
	go func() { result <- w.Run(ctx) }()
	end := sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	r.T.Cleanup(func() {
		if asked := ctx.Err() != nil; end() != nil && !asked {
			r.T.Errorf("Run: %v", end())
		}
	})
	return end
}

// Log is a list that handlers and observers add to while a test reads it.
type Log[T any] struct {
	mu    sync.Mutex
	items []T
}

// Add appends an item.
func (l *Log[T]) Add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

// All returns the items so far.
func (l *Log[T]) All() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// Await waits for at least n items, and returns them all.
func (l *Log[T]) Await(t *testing.T, n int) []T {
	t.Helper()
	redistest.Eventually(t, "the log is long enough", func() bool { return len(l.All()) >= n })
	return l.All()
}
