package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestOnlyTheStepThatFailsIsRetriedAndEachReadsItsParent(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		g, large := flow.New("pipeline"), strings.Repeat("é", 5000)
		s.step(g, "a").Then("b", s.task("b")).Then("c", s.task("c"))
		f := s.start(g)
		s.reach(f, "a ready, b pending, c pending")
		if waiting := s.Count(s.queues[1%len(s.queues)]).Waiting; waiting == 0 {
			t.Error("a step that its parent holds does not count as waiting")
		}
		s.work(handlers{
			"a": returning(uint64(1<<63+1), nil),
			"b": func(ctx context.Context, j *job) (any, error) {
				if j.RetryCount == 0 {
					return nil, errors.Join(j.SetResult("from a failed attempt"), errBoom)
				}
				n, err := flow.Result[uint64](ctx, j, "a")
				return fmt.Sprint(n, large), err
			},
			"c": func(ctx context.Context, j *job) (any, error) {
				text, err := flow.Result[string](ctx, j, "b")
				id, step := j.Flow()
				return fmt.Sprintln(text, j.RetryCount, id, step), err
			},
		})
		s.wait(f, flow.Done)
		s.ran(map[string]int{"a": 1, "b": 2, "c": 1})
		if got, want := must(f.Result[string](t.Context(), "c"))(t), "9223372036854775809"+large+" 0 "+f.ID+" c\n"; got != want {
			t.Errorf("the result is %.40q, want %.40q", got, want)
		}
	})
}

type verdict struct{ Size, Note string }

func (v verdict) Branch() string { return v.Size }

func TestAResultChoosesTheBranchAndSkippedStepsHoldUpNoJoin(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		g := flow.New("branches")
		s.step(g, "weigh")
		s.step(g, "large").If("weigh", "large", "<huge>")
		s.step(g, "small").Unless("weigh", "large", "<huge>").Then("bag", s.task("bag"))
		s.step(g, "one").If("large", 1)
		s.step(g, "text").If("large", "1")
		s.step(g, "join").After("large", "bag")
		s.work(handlers{
			"weigh": returning(verdict{"<huge>", strings.Repeat("x", 2000)}, nil),
			"large": returning(1, nil),
			"join": func(ctx context.Context, j *job) (any, error) {
				_, err := flow.Result[int](ctx, j, "bag")
				return errors.Is(err, flow.ErrSkipped), nil
			},
		})
		info := s.wait(s.start(g), flow.Done)
		if got := standing(info); got != "weigh done, large done, small skipped, bag skipped, one done, text skipped, join done" {
			t.Error(got)
		}
		if got := string(info.Steps[6].Result); got != "true" {
			t.Errorf("reading a skipped step gave ErrSkipped: %s", got)
		}
		s.ran(map[string]int{"weigh": 1, "large": 1, "one": 1, "join": 1})
	})
}

func TestABadGraphIsRefusedBeforeAnythingIsStored(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Mini(t)), "default")
	for want, build := range map[string]func(g *flow.Graph){
		`"a" follows "b" follows "a"`: func(g *flow.Graph) { s.step(g, "a").After("b"); s.step(g, "b").After("a") },
		`"a" follows "a"`:             func(g *flow.Graph) { s.step(g, "a").After("a") },
		`"x", which is not in`:        func(g *flow.Graph) { s.step(g, "a").If("x", 1) },
		`two steps are named "a"`:     func(g *flow.Graph) { s.step(g, "a"); s.step(g, "a") },
		"no steps":                    func(*flow.Graph) {},
		"step name is empty":          func(g *flow.Graph) { s.step(g, "") },
		"no approval":                 func(g *flow.Graph) { s.step(g, "a"); s.step(g, "b").IfRejected("a") },
		"no value":                    func(g *flow.Graph) { s.step(g, "a"); s.step(g, "b").If("a") },
		"zero value":                  func(g *flow.Graph) { g.Step("a", queue.Task{}) },
		"negative":                    func(g *flow.Graph) { g.Approval("a", -1) },
		"not positive":                func(g *flow.Graph) { s.step(g.Retain(0), "a") },
		"besides the largest": func(g *flow.Graph) {
			g.Step("a", s.task(strings.Repeat("x", 2<<20))).Then("b", s.task(strings.Repeat("x", 2<<20)))
		},
		"2001 steps": func(g *flow.Graph) {
			for i := range flow.MaxSteps + 1 {
				s.step(g, fmt.Sprint(i))
			}
		},
	} {
		g := flow.New("bad")
		build(g)
		if f, err := flow.Start(t.Context(), s.Client, g); f != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if keys := s.Server.Client().Keys(t.Context(), "*").Val(); len(keys) > 0 {
		t.Errorf("stored: %q", keys)
	}
}

func TestAFlowWithARefusedTaskRunsNoStepInAnyQueue(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		last := s.task("last", queue.ID("taken"), queue.In(s.queues[len(s.queues)-1]))
		s.Put(last.With(queue.Delay(time.Hour)))
		s.work(nil)
		g := flow.New("whole").ID("mine")
		s.step(g, "a", queue.ID("a"), queue.In("default"))
		s.step(g, "b").Then("last", last)
		_, err := flow.Start(t.Context(), s.Client, g)
		if is(t, err, queue.ErrDuplicate); !strings.Contains(err.Error(), `step "last"`) {
			t.Errorf("the error names no step: %v", err)
		}
		_, err = flow.Find(t.Context(), s.Client, "mine")
		is(t, err, flow.ErrNotFound)
		must(s.Cancel(t.Context(), queue.Filter{IDs: []string{"taken"}}))(t)
		s.ran(map[string]int{})

		s.wait(s.start(g), flow.Done)
		_, err = flow.Start(t.Context(), s.Client, g)
		is(t, err, queue.ErrDuplicate)
		s.ran(map[string]int{"a": 1, "b": 1, "last": 1})
	})
}

func TestTheWidestGraphIsReleasedInPiecesAndJoinsOnce(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), spread[:2]...)
	g := flow.New("wide")
	s.step(g, "first")
	join := s.step(g, "join")
	for i := range flow.MaxSteps - 2 {
		name := fmt.Sprint("middle ", i)
		s.step(g, name).After("first")
		join.After(name)
	}
	s.work(nil)
	s.wait(s.start(g), flow.Done)
	s.ran(map[string]int{"first": 1, "middle": flow.MaxSteps - 2, "join": 1})
}

func TestAStepsDelayCountsFromItsRelease(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		g := flow.New("later")
		g.Approval("go", 0).Then("a", s.task("a")).Then("b", s.task("b", queue.Delay(time.Hour)))
		f := s.start(g)
		s.work(nil)
		is(t, f.Approve(t.Context(), "go", nil), nil)
		b := s.reach(f, "go done, a done, b scheduled").Steps[2]
		if task := s.Await(b.TaskID, queue.Scheduled); task.DueAt.Sub(b.ReleasedAt) < time.Hour || task.Flow != f.ID || task.Step != "b" {
			t.Errorf("released at %s: %+v", b.ReleasedAt, task)
		}
	})
}

func TestAFlowNeedsNoWorkerOnItsHomeQueue(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), spread...)
	g := flow.New("away")
	g.Step("a", named.Task("a")).Then("b", named.Task("b", queue.In("second"))).Then("c", named.Task("c", queue.In("{third}")))
	f := s.start(g)
	s.queues = spread[:1]
	stop := s.work(nil)
	s.reach(f, "a done, b ready, c pending")
	is(t, stop(), nil)
	s.queues = spread[1:]
	s.work(nil)
	s.wait(f, flow.Done)
}

func TestStepsAndChildrenPassThroughTheClientsMiddleware(t *testing.T) {
	t.Parallel()
	stamp := queue.Use(func(next queue.Handler[[]queue.Task]) queue.Handler[[]queue.Task] {
		return func(ctx context.Context, tasks []queue.Task) error {
			for i := range tasks {
				tasks[i] = tasks[i].With(queue.Header("trace", "1"))
			}
			return next(ctx, tasks)
		}
	})
	s := newStage(rig.New(t, redistest.Mini(t), stamp), "default")
	var traces rig.Log[string]
	w := s.Worker(worker.Config{})
	worker.Handle(w, named, func(ctx context.Context, j *job) error {
		if traces.Add(j.Headers["trace"]); j.Payload == "a" {
			return flow.Spawn(ctx, j, s.task("child"))
		}
		return nil
	})
	s.Start(w)
	g := flow.New("traced")
	s.step(g, "a")
	if s.wait(s.start(g), flow.Done); !slices.Equal(traces.All(), []string{"1", "1"}) {
		t.Errorf("the headers are %q", traces.All())
	}
}

// Each step's result is its number's parity, and a model says which steps run.
func TestInAnyGraphEachStepRunsOnceAfterItsParentsOrIsSkipped(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), spread...)
	var log rig.Log[string]
	s.work(handlers{"n": func(_ context.Context, j *job) (any, error) {
		id, step := j.Flow()
		log.Add(id + " " + step)
		return int(step[0]) % 2, nil
	}})
	edges := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 6), 9, 9), 2, 9)
	for seed := range 40 {
		g, runs, parents := flow.New("random"), map[string]bool{}, map[string][]string{}
		for i, kinds := range edges.Example(seed) {
			name, fed, barred := fmt.Sprint(i), false, false
			step := g.Step(name, s.task("n"))
			for j, kind := range kinds[:i] {
				from := fmt.Sprint(j)
				switch kind {
				case 1, 2:
					step.After(from)
				case 3:
					step.If(from, 0)
					barred = barred || !runs[from] || j%2 != 0
				case 4:
					step.Unless(from, 0)
					barred = barred || !runs[from] || j%2 == 0
				default:
					continue
				}
				fed, parents[name] = fed || runs[from], append(parents[name], from)
			}
			runs[name] = !barred && (fed || parents[name] == nil)
		}
		f := s.start(g)
		s.wait(f, flow.Done)
		order := log.All()
		for name, ran := range runs {
			at := slices.Index(order, f.ID+" "+name)
			if ran != (at >= 0) || slices.Contains(order[at+1:], f.ID+" "+name) {
				t.Errorf("seed %d: step %s should run: %t; the runs are %q", seed, name, ran, order)
			}
			for _, parent := range parents[name] {
				if ran && slices.Index(order, f.ID+" "+parent) > at {
					t.Errorf("seed %d: step %s ran before %s", seed, name, parent)
				}
			}
		}
	}
	s.Drained()
}

func TestAWorkerThatStopsStillPassesOnWhatItsLastStepReleased(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), "default")
	g := flow.New("last")
	g.Step("a", named.Task("a")).Then("b", named.Task("b", queue.In("second")))
	f := s.start(g)
	var started rig.Log[string]
	w := s.Worker(worker.Config{Grace: time.Millisecond})
	worker.Handle(w, named, func(ctx context.Context, j *job) error {
		started.Add(j.ID)
		<-ctx.Done()
		return nil
	})
	stop := s.Start(w)
	started.Await(t, 1)
	is(t, stop(), nil)
	s.reach(f, "a done, b ready")
}
