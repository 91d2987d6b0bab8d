package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
)

func (s *stage) children(word string, n int, opts ...queue.Option) []queue.Task {
	tasks := make([]queue.Task, n)
	for i := range tasks {
		tasks[i] = s.task(fmt.Sprint(word, " ", i), opts...)
	}
	return tasks
}

func (s *stage) spawning(word string, n int, opts ...queue.Option) func(context.Context, *job) (any, error) {
	return func(ctx context.Context, j *job) (any, error) {
		return nil, flow.Spawn(ctx, j, s.children(word, n, opts...)...)
	}
}

func echo(_ context.Context, j *job) (any, error) { return j.Payload, nil }

func gather(ctx context.Context, j *job) (any, error) { return flow.Children[string](ctx, j, "split") }

func (s *stage) splitAndJoin() *flow.Flow {
	g := flow.New("fan")
	s.step(g, "split").Then("join", s.task("join"))
	return s.start(g)
}

func TestAJoinGetsEveryChildsResultInOrderAndARetryDoublesNoChild(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		n, large := 20, strings.Repeat("x", 3000)
		if s.Server.IsReal() {
			n = 1700
		}
		s.work(handlers{
			"split": func(ctx context.Context, j *job) (any, error) {
				err := flow.Spawn(ctx, j, append(s.children("child", n), s.task("child "+large), s.task("mute"))...)
				if j.RetryCount == 0 {
					err = errBoom
				}
				return nil, err
			},
			"child": echo, "join": gather,
		})
		f := s.splitAndJoin()
		if got := s.wait(f, flow.Done).Steps[0].Children; got != (flow.Progress{Total: n + 2, Done: n + 2}) {
			t.Errorf("the children are %+v", got)
		}
		s.ran(map[string]int{"split": 2, "child": n + 1, "mute": 1, "join": 1})
		var want []string
		for i := range n {
			want = append(want, fmt.Sprint("child ", i))
		}
		if got := must(f.Result[[]string](t.Context(), "join"))(t); !slices.Equal(got, append(want, "child "+large, "")) {
			t.Errorf("the join got %.20q", got)
		}
	})
}

func TestAJoinWaitsForGrandchildrenAndForEveryCycleButNotForARefusedChild(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		twin := s.task("twin", queue.ID("twin"))
		s.Put(twin.With(queue.Delay(time.Hour)))
		s.work(handlers{
			"split": func(ctx context.Context, j *job) (any, error) {
				err := flow.Spawn(ctx, j, s.task("child"), twin)
				if j.CycleCount < 3 {
					err = errors.Join(err, j.Again("split", 0))
				}
				return nil, err
			},
			"child": s.spawning("grandchild", 2), "grandchild": echo, "join": gather,
		})
		f := s.splitAndJoin()
		s.wait(f, flow.Done)
		s.ranSoFar(map[string]int{"split": 3, "child": 3, "grandchild": 6, "join": 1})
		if got := must(f.Result[[]string](t.Context(), "join"))(t); len(got) != 12 {
			t.Errorf("the join got %q", got)
		}
	})
}

func TestCancelEndsAWideFlowAndItsRunningHandlers(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		n := 40
		if s.Server.IsReal() {
			n = 3000
		}
		var started rig.Log[string]
		s.work(handlers{"split": s.spawning("child", n), "child": func(ctx context.Context, j *job) (any, error) {
			started.Add(j.ID)
			<-ctx.Done()
			return nil, ctx.Err()
		}})
		f := s.splitAndJoin()
		started.Await(t, 1)
		is(t, f.Cancel(t.Context()), nil)
		if got := standing(s.wait(f, flow.Cancelled)); got != "split cancelled, join cancelled" {
			t.Error(got)
		}
		s.Drained()
		is(t, f.Cancel(t.Context()), flow.ErrEnded)
		for _, name := range s.queues {
			if count := s.Count(name); count.Dead+count.Totals.Retried > 0 {
				t.Errorf("a cancel counts as a failure: %+v", count)
			}
		}
	})
}

func TestATaskOutsideAFlowCannotSpawn(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Mini(t)), "default")
	s.work(handlers{"alone": s.spawning("child", 1)})
	if task := s.Await(s.Put(s.task("alone"))[0], queue.Dead); task.Reason != queue.Permanent || !strings.Contains(task.Error, "not part of a flow") {
		t.Errorf("%+v", task)
	}
}

func TestAFlowSpansClusterNodesWhileItsSlotMoves(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	q := must(queue.Open(t.Context(), cluster.URL()))(t)
	t.Cleanup(func() { _ = q.Close() })
	s := newStage(&rig.Rig{Client: q, T: t}, "a", "b", "c")
	if cluster.Owner("{a}") == cluster.Owner("{b}") {
		t.Fatal("the queues share a node")
	}
	s.work(handlers{"split": s.spawning("child", 600), "child": echo, "join": gather})
	g := flow.New("wide")
	s.step(g, "split").Then("join", s.task("join", queue.Keep(time.Minute)))
	g.Approval("ok", time.Hour).After("join").Then("last", s.task("last"))
	f := s.start(g)
	cluster.MoveSlot("{a}", func() {})
	join := s.reach(f, "split done, join done, ok asking, last pending").Steps[1]
	is(t, f.Approve(t.Context(), "ok", nil), nil)
	s.wait(f, flow.Done)
	s.ran(map[string]int{"split": 1, "child": 600, "join": 1, "last": 1})
	if got := must(must(q.Wait(t.Context(), "", join.TaskID))(t).ResultAs[[]string]())(t); len(got) != 600 {
		t.Errorf("the join got %d results", len(got))
	}
	if problems := s.Broken(); problems != nil {
		t.Error(problems)
	}
}
