package flow_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
)

func (s *stage) asking(timeout time.Duration) *flow.Graph {
	g := flow.New("ask")
	s.step(g, "a")
	g.Approval("ok", timeout).After("a")
	s.step(g, "b").After("a", "ok")
	return g
}

func readAnswer(ctx context.Context, j *job) (any, error) { return flow.Result[string](ctx, j, "ok") }

func TestAnApprovalHoldsNoSlotAndTakesExactlyOneAnswer(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		s.work(handlers{"b": readAnswer})
		f := s.start(s.asking(time.Hour))
		info := s.reach(f, "a done, ok asking, b pending")
		if info.State != flow.Asking || info.Steps[1].Deadline.IsZero() || s.Count("default").Running != 0 {
			t.Errorf("%+v", info)
		}
		if err := f.Approve(t.Context(), "b", nil); err == nil || !strings.Contains(err.Error(), "no approval") {
			t.Errorf("approving a task: %v", err)
		}
		var (
			people sync.WaitGroup
			heard  rig.Log[string]
		)
		for _, who := range []string{"one", "two", strings.Repeat("long", 500)} {
			people.Go(func() {
				if err := f.Approve(t.Context(), "ok", who); err == nil {
					heard.Add(who)
				} else if !errors.Is(err, flow.ErrAnswered) {
					t.Error(err)
				}
			})
		}
		people.Wait()
		s.wait(f, flow.Done)
		is(t, f.Reject(t.Context(), "ok", nil), flow.ErrAnswered)
		if got := must(f.Result[string](t.Context(), "b"))(t); !slices.Equal(heard.All(), []string{got}) {
			t.Errorf("the step read %q, and the answers taken are %q", got, heard.All())
		}
		s.ran(map[string]int{"a": 1, "b": 1})
	})
}

func TestAnEarlyAnswerIsKept(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		f := s.start(s.asking(time.Millisecond))
		is(t, f.Approve(t.Context(), "ok", "early"), nil)
		is(t, f.Reject(t.Context(), "ok", nil), flow.ErrAnswered)
		s.reach(f, "a ready, ok pending, b pending")
		s.work(handlers{"b": readAnswer})
		if got := string(s.wait(f, flow.Done).Steps[2].Result); got != `"early"` {
			t.Errorf("the step read %s", got)
		}
	})
}

func TestARejectionOrATimeoutEndsTheFlowUnlessAStepTakesIt(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		s.work(nil)
		for state, timeout := range map[string]time.Duration{"rejected": 0, "expired": 30 * time.Millisecond} {
			for _, caught := range []bool{false, true} {
				g, end, want := s.asking(timeout), flow.Rejected, "a done, ok "+state+", b cancelled"
				if caught {
					s.step(g, "refund").IfRejected("ok")
					end, want = flow.Done, "a done, ok "+state+", b skipped, refund done"
				}
				f := s.start(g)
				if timeout == 0 {
					is(t, f.Reject(t.Context(), "ok", nil), nil)
				}
				if got := standing(s.wait(f, end)); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
				if err := f.Approve(t.Context(), "ok", nil); !errors.Is(err, flow.ErrAnswered) && !errors.Is(err, flow.ErrEnded) {
					t.Errorf("a late answer: %v", err)
				}
			}
		}
		s.ran(map[string]int{"a": 4, "refund": 2})
	})
}

func TestAnAnswerAfterTheDeadlineIsRefusedEvenWithNoWorker(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		s, g := newStage(r, "default"), flow.New("late")
		g.Approval("ok", time.Millisecond).Then("b", s.task("b"))
		f := s.start(g)
		time.Sleep(5 * time.Millisecond) // the deadline passes, and nothing is there to see it
		is(t, f.Approve(t.Context(), "ok", nil), flow.ErrAnswered)
		s.wait(f, flow.Rejected)
		s.ran(map[string]int{})
	})
}

func TestABlockedFlowWithAnOpenApprovalIsListedAsAskingToo(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		g := s.asking(0)
		s.step(g, "dies", queue.MaxRetries(0))
		s.work(handlers{"dies": returning(nil, errBoom)})
		f := s.start(g)
		s.wait(f, flow.Blocked)
		redistest.Eventually(t, "it asks", func() bool { return strings.Contains(standing(must(f.Show(t.Context()))(t)), "ok asking") })
		listed := func(state flow.State) (n int) {
			for _, err := range flow.List(t.Context(), s.Client, flow.Filter{State: state}) {
				is(t, err, nil)
				n++
			}
			return n
		}
		if asking, blocked := listed(flow.Asking), listed(flow.Blocked); asking != 1 || blocked != 1 {
			t.Errorf("%d are asking and %d blocked, want 1 and 1", asking, blocked)
		}
		is(t, f.Approve(t.Context(), "ok", nil), nil)
		if asking, blocked := listed(flow.Asking), listed(flow.Blocked); asking != 0 || blocked != 1 {
			t.Errorf("after the answer %d are asking and %d blocked, want 0 and 1", asking, blocked)
		}
	})
}
