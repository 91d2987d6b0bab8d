package flow_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

var (
	everything = queue.Filter{All: true}
	dying      = returning(nil, retry.Permanent(errBoom))
)

// blocked returns a pipeline of three whose second step is dead, and that step's task.
func (s *stage) blocked() (*flow.Flow, queue.Filter) {
	s.T.Helper()
	g := flow.New("pipeline")
	s.step(g, "a").Then("b", s.task("bad")).Then("c", s.task("c"))
	s.work(handlers{"bad": dying})
	f := s.start(g)
	info := s.wait(f, flow.Blocked)
	if got := standing(info); got != "a done, b dead, c pending" || info.Steps[1].Error != "boom" {
		s.T.Fatalf("%+v", info)
	}
	return f, queue.Filter{IDs: []string{info.Steps[1].TaskID}}
}

func TestADeadStepHoldsWhatFollowsUntilItIsMendedAndReplayed(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		f, step := s.blocked()
		dead := dlq.New(s.Client)
		moved := must(dead.Replay(t.Context(), step, dlq.ReplayOptions{ToQueue: "elsewhere"}))(t)
		if moved.Done != 0 || !strings.Contains(moved.Skips[0].Why, "part of a flow") {
			t.Errorf("a replay to another queue: %+v", moved)
		}
		must(dead.Edit(t.Context(), step, dlq.Edit{Payload: []byte(`"mended"`)}, dlq.Options{}))(t)
		must(dead.Replay(t.Context(), step, dlq.ReplayOptions{}))(t)
		s.wait(f, flow.Done)
		s.ran(map[string]int{"a": 1, "bad": 1, "mended": 1, "c": 1})
	})
}

func TestPurgingAStepFailsTheFlowAndAnImportedCopyIsAnOrdinaryTask(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		f, step := s.blocked()
		dead, file := dlq.New(s.Client), new(bytes.Buffer)
		must(dead.Export(t.Context(), step, file))(t)
		if r := must(dead.Import(t.Context(), bytes.NewReader(file.Bytes())))(t); r.Done != 0 {
			t.Errorf("the step was imported beside itself: %+v", r)
		}
		must(dead.Purge(t.Context(), step, dlq.Options{}))(t)
		if info := s.wait(f, flow.Failed); standing(info) != "a done, b failed, c cancelled" || info.Reason != `step "b" was purged` {
			t.Errorf("%+v", info)
		}
		must(dead.Import(t.Context(), file))(t)
		if task := s.Await(step.IDs[0], queue.Dead); task.Flow != "" {
			t.Errorf("the copy is in flow %q", task.Flow)
		}
		s.ran(map[string]int{"a": 1, "bad": 1})
	})
}

func TestADeadStepOfACancelledFlowStaysAndCannotBeReplayed(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		f, step := s.blocked()
		is(t, f.Cancel(t.Context()), nil)
		r := must(dlq.New(s.Client).Replay(t.Context(), everything, dlq.ReplayOptions{}))(t)
		if r.Done != 0 || !strings.Contains(r.Skips[0].Why, "flow has ended") {
			t.Errorf("%+v", r)
		}
		s.Await(step.IDs[0], queue.Dead)
		s.ran(map[string]int{"a": 1, "bad": 1})
	})
}

func TestDeadChildrenHoldTheJoinUntilTheyAreReplayed(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		var mended atomic.Bool
		s.work(handlers{"split": s.spawning("child", 12), "child": func(ctx context.Context, j *job) (any, error) {
			if strings.HasPrefix(j.Payload, "child 1") && !mended.Load() {
				return dying(ctx, j)
			}
			return nil, nil
		}})
		f := s.splitAndJoin()
		redistest.Eventually(t, "three children are dead", func() bool {
			return must(f.Show(t.Context()))(t).Steps[0].Children == flow.Progress{Total: 12, Done: 9, Dead: 3}
		})
		s.wait(f, flow.Blocked)
		mended.Store(true)
		must(dlq.New(s.Client).Replay(t.Context(), everything, dlq.ReplayOptions{}))(t)
		s.wait(f, flow.Done)
		s.ran(map[string]int{"split": 1, "child": 15, "join": 1})
	})
}

func TestCancellingOneTaskCancelsItsFlow(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		f := s.start(s.asking(time.Hour))
		held := must(f.Show(t.Context()))(t).Steps[2]
		must(s.Cancel(t.Context(), queue.Filter{IDs: []string{held.TaskID}}))(t)
		if reason := s.wait(f, flow.Cancelled).Reason; reason != `step "b" was cancelled` {
			t.Error(reason)
		}
		s.ran(map[string]int{})
	})
}

func TestAnEndedFlowFreesItsMemoryWithNoWorkerLeft(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), spread...)
	stop := s.work(handlers{"split": s.spawning("child", 5), "child": echo})
	var flows []*flow.Flow
	for range 2 {
		g := flow.New("brief").Retain(50 * time.Millisecond)
		s.step(g, "split")
		g.Approval("ok", time.Hour).After("split")
		flows = append(flows, s.start(g))
		s.reach(flows[len(flows)-1], "split done, ok asking")
	}
	is(t, stop(), nil)
	is(t, errors.Join(flows[0].Approve(t.Context(), "ok", nil), flows[1].Cancel(t.Context())), nil)
	redistest.Eventually(t, "no key of a flow is left", func() bool {
		return !slices.ContainsFunc(s.Server.Client().Keys(t.Context(), "*").Val(), func(key string) bool {
			return strings.Contains(key, ":flow") || strings.HasSuffix(key, ":marks") || strings.HasSuffix(key, ":outbox")
		})
	})
	_, err := flows[0].Show(t.Context())
	is(t, err, flow.ErrNotFound)
}

func TestListGivesLiveFlowsNewestFirstAndThenEndedOnes(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		s, n := newStage(r, spread...), 6
		if r.Server.IsReal() {
			n = 400
		}
		var first *flow.Flow
		for range n {
			g := flow.New("many")
			s.step(g, "a")
			if f := s.start(g); first == nil {
				first = f
			}
		}
		is(t, first.Cancel(t.Context()), nil)
		list := func(filter flow.Filter) (flows []flow.Summary) {
			for summary, err := range flow.List(t.Context(), s.Client, filter) {
				flows = append(flows, must(summary, err)(t))
			}
			return flows
		}
		all, ids := list(flow.Filter{}), map[string]bool{}
		for _, summary := range all {
			ids[summary.ID] = true
		}
		newestFirst := func(a, b flow.Summary) int { return b.StartedAt.Compare(a.StartedAt) }
		if len(all) != n || len(ids) != n || all[n-1].ID != first.ID || !slices.IsSortedFunc(all[:n-1], newestFirst) {
			t.Errorf("%d flows with %d ids: %+v", len(all), len(ids), all)
		}
		if got := list(flow.Filter{State: flow.Cancelled, Name: "many", Queue: first.Queue}); len(got) != 1 || len(list(flow.Filter{Name: "other"})) != 0 {
			t.Errorf("the cancelled flows are %+v", got)
		}
	})
}
