package flow_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// named is the one kind of these tests. Its payload picks what the handler does.
var (
	named   = queue.NewKind[string]("named", rig.Quick)
	errBoom = errors.New("boom")
)

type (
	job      = worker.Job[string]
	handlers = map[string]func(context.Context, *job) (any, error)
)

// stage is a rig whose tasks lie in one queue, or are spread over three.
type stage struct {
	*rig.Rig
	queues []string

	mu   sync.Mutex
	made int
	runs map[string]int
}

var spread = []string{"default", "second", "{third}"}

func newStage(r *rig.Rig, queues ...string) *stage {
	return &stage{Rig: r, queues: queues, runs: map[string]int{}}
}

// each runs test with one queue on both servers, and with three on a real one.
func each(t *testing.T, test func(t *testing.T, s *stage)) {
	t.Helper()
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) { test(t, newStage(r, spread[0])) })
	t.Run("three queues", func(t *testing.T) {
		t.Parallel()
		test(t, newStage(rig.New(t, redistest.Real(t)), spread...))
	})
}

// task makes a task in the next queue.
func (s *stage) task(name string, opts ...queue.Option) queue.Task {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made++
	return named.Task(name, queue.In(s.queues[(s.made-1)%len(s.queues)])).With(opts...)
}

func (s *stage) step(g *flow.Graph, name string, opts ...queue.Option) *flow.Step {
	return g.Step(name, s.task(name, opts...))
}

// work starts a worker. The first word of a payload picks its handler, and a task
// without one succeeds.
func (s *stage) work(h handlers) (stop func() error) {
	config := worker.Config{Concurrency: 16}
	for _, name := range s.queues {
		config.Queues = append(config.Queues, worker.Queue{Name: name})
	}
	w := s.Worker(config)
	worker.HandleResult(w, named, func(ctx context.Context, j *job) (any, error) {
		word, _, _ := strings.Cut(j.Payload, " ")
		s.mu.Lock()
		s.runs[word]++
		s.mu.Unlock()
		if run := h[word]; run != nil {
			return run(ctx, j)
		}
		return nil, nil
	})
	return s.Start(w)
}

func returning(result any, err error) func(context.Context, *job) (any, error) {
	return func(context.Context, *job) (any, error) { return result, err }
}

func (s *stage) start(g *flow.Graph) *flow.Flow {
	s.T.Helper()
	return must(flow.Start(s.T.Context(), s.Client, g))(s.T)
}

// wait waits for the flow, which must come to the given state.
func (s *stage) wait(f *flow.Flow, want flow.State) flow.Info {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.T.Context(), redistest.Patience)
	defer cancel()
	info, err := f.Wait(ctx)
	wantErr := flow.ErrEnded
	switch want { // the rest have ended
	case flow.Done:
		wantErr = nil
	case flow.Blocked:
		wantErr = flow.ErrBlocked
	}
	if info.State != want || !errors.Is(err, wantErr) {
		now, _ := f.Show(s.T.Context())
		s.T.Fatalf("the flow is %q with error %v, want %q: %+v", info.State, err, want, now)
	}
	return info
}

// reach waits until the steps stand as want says, such as "a done, b pending".
func (s *stage) reach(f *flow.Flow, want string) (info flow.Info) {
	s.T.Helper()
	last := ""
	redistest.Eventually(s.T, want, func() bool {
		info = must(f.Show(s.T.Context()))(s.T)
		if now := standing(info); now != last {
			s.T.Log(now)
			last = now
		}
		return last == want
	})
	return info
}

func standing(info flow.Info) string {
	var parts []string
	for _, step := range info.Steps {
		parts = append(parts, step.Name+" "+string(step.State))
	}
	return strings.Join(parts, ", ")
}

// ran waits until nothing is live, and checks how often each handler has run.
func (s *stage) ran(want map[string]int) {
	s.T.Helper()
	s.Drained()
	s.ranSoFar(want)
}

func (s *stage) ranSoFar(want map[string]int) {
	s.T.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !maps.Equal(s.runs, want) {
		s.T.Errorf("the runs are %v, want %v", s.runs, want)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
}
