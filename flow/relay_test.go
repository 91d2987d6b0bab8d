package flow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/queue"
)

// skipFar adds so many skipped steps after the named one that it takes many calls
// to pass them, and then a step "last" in the queue "second".
func skipFar(g *flow.Graph, from string) {
	const steps, parents = 500, 10
	var names []string
	for i := range steps {
		name := fmt.Sprint("skipped", i)
		g.Step(name, named.Task("skipped")).If(from, "never").After(names[max(i-parents, 0):]...)
		names = append(names, name)
	}
	g.Step("last", named.Task("last", queue.In("second"))).After(from, names[steps-1])
}

func TestALongRunOfLettersNeedsNoWorkerOnTheHomeQueue(t *testing.T) {
	t.Parallel()
	t.Run("after a step", func(t *testing.T) {
		t.Parallel()
		s := newStage(rig.New(t, redistest.Real(t)), "second")
		g := flow.New("far")
		g.Approval("ok", 0)
		g.Step("home", named.Task("home")).If("ok", "never")
		g.Step("a", named.Task("a", queue.In("second"))).After("ok")
		skipFar(g, "a")
		f := s.start(g)
		if is(t, f.Approve(t.Context(), "ok", nil), nil); f.Queue != "default" {
			t.Fatalf("the home is %q", f.Queue)
		}
		s.work(nil)
		s.wait(f, flow.Done)
		s.ran(map[string]int{"a": 1, "last": 1})
	})
	t.Run("after an answer", func(t *testing.T) {
		t.Parallel()
		s := newStage(rig.New(t, redistest.Real(t)), "second")
		g := flow.New("far")
		g.Approval("ok", 0)
		skipFar(g, "ok")
		is(t, s.start(g).Approve(t.Context(), "ok", nil), nil)
		if got := s.Count("second"); got.Ready != 1 {
			t.Errorf("the last step is not ready: %+v", got)
		}
	})
}

func TestTheDoctorWarnsOfLettersThatNoWorkerDelivers(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		warns := func() bool {
			return slices.ContainsFunc(must(r.Doctor(t.Context()))(t), func(f queue.Finding) bool {
				return f.Severity == queue.Warning && f.Queue == "default" && strings.Contains(f.Message, "undelivered")
			})
		}
		s := newStage(r, "default")
		g := flow.New("stalled")
		s.step(g, "a").Then("b", named.Task("b", queue.In("second")))
		f := s.start(g)
		if warns() {
			t.Error("it warns of an empty outbox")
		}
		// This is a cancel whose command dies before it has told the flow.
		must(sealed.Open(r.Client).Queue("default").Cancel(t.Context(), []string{must(f.Show(t.Context()))(t).Steps[0].TaskID}))(t)
		if !warns() {
			t.Error("it does not warn")
		}
		s.work(nil)
		if s.wait(f, flow.Cancelled); warns() {
			t.Error("it warns of a queue that has a worker")
		}
	})
}
