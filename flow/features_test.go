package flow_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestAnOrderedStepJoinsItsKeysLineOnlyWhenItIsReleased(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		inLine := []queue.Option{queue.Key("k"), queue.Ordered(), queue.In(s.queues[len(s.queues)-1])}
		var order rig.Log[string]
		g := flow.New("ordered")
		g.Approval("ok", 0)
		s.step(g, "first", queue.In("default")).After("ok")
		g.Step("split", s.task("n split", inLine...)).After("first").Then("join", s.task("n join", inLine...))
		f := s.start(g)
		s.Put(s.task("n outside", inLine...))
		s.work(handlers{"n": func(ctx context.Context, j *job) (any, error) {
			if order.Add(j.Payload); j.Payload == "n split" {
				return s.spawning("n", 3, inLine...)(ctx, j)
			}
			return nil, nil
		}})
		order.Await(t, 1)
		is(t, f.Approve(t.Context(), "ok", nil), nil)
		if s.wait(f, flow.Done); !slices.Equal(order.All(), []string{"n outside", "n split", "n 0", "n 1", "n 2", "n join"}) {
			t.Errorf("the order is %q", order.All())
		}
	})
}

func TestAStepHoldsItsUniqueKeyFromTheStartUntilItEndsInAnyWay(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		g := flow.New("unique")
		s.step(g, "a")
		g.Approval("ok", 0).Then("b", s.task("b", queue.Unique("u")))
		s.work(nil)
		for _, end := range []flow.State{flow.Cancelled, flow.Done, flow.Cancelled} {
			f := s.start(g)
			_, err := flow.Start(t.Context(), s.Client, g)
			if is(t, err, queue.ErrDuplicate); end == flow.Done {
				is(t, f.Approve(t.Context(), "ok", nil), nil)
			} else {
				is(t, f.Cancel(t.Context()), nil)
			}
			s.wait(f, end)
			s.Drained()
		}
	})
}

func TestChildrenBehindAnOpenBreakerStillJoin(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), "default")
	var up atomic.Bool
	w := s.Worker(worker.Config{})
	worker.Handle(w, named, func(ctx context.Context, j *job) error {
		if j.Payload == "split" {
			return flow.Spawn(ctx, j, s.children("child", 20, queue.MaxRetries(1000))...)
		}
		if !up.Load() {
			return errBoom
		}
		return nil
	}, worker.Breaker(worker.BreakerConfig{Threshold: 2, Cooldown: 20 * time.Millisecond}))
	s.Start(w)
	f := s.splitAndJoin()
	redistest.Eventually(t, "the breaker holds children", func() bool { return s.Count("default").Waiting > 10 })
	up.Store(true)
	if got := s.wait(f, flow.Done).Steps[0].Children; got != (flow.Progress{Total: 20, Done: 20}) {
		t.Errorf("the children are %+v", got)
	}
}

func TestAFullRedisRefusesANewFlowAndFinishesThoseItHas(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), spread...)
	s.Put(s.children("warm", 3)...)
	running, cancelled := s.splitAndJoin(), s.start(s.asking(time.Hour))
	s.Server.Do("config", "set", "maxmemory", "1")
	g := flow.New("refused")
	s.step(g, "never", queue.Key("k"), queue.Ordered())
	_, err := flow.Start(t.Context(), s.Client, g)
	is(t, err, queue.ErrFull)
	is(t, cancelled.Cancel(t.Context()), nil)
	s.work(handlers{"split": s.spawning("child", 5, queue.Keep(time.Minute)), "child": echo, "join": gather})
	s.wait(running, flow.Done)
	s.ran(map[string]int{"warm": 3, "split": 1, "child": 5, "join": 1})
}

func TestAStepOrChildHasWaitedOnlySinceItsRelease(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		const age = 300 * time.Millisecond
		grow := func() {
			from := s.Now()
			redistest.Eventually(t, "the tasks grow old", func() bool { return s.Now().Sub(from) > age })
		}
		// A wait may exceed the time since the release only by the error of the clock.
		check := func(what string, waited time.Duration, released time.Time) {
			if since := s.Now().Sub(released); waited > since+age/3 {
				t.Errorf("%s has waited %s, and was released %s ago", what, waited, since)
			}
		}
		last := s.queues[len(s.queues)-1]
		g := flow.New("aged")
		g.Approval("ok", 0)
		g.Step("split", named.Task("split", queue.In(last))).After("ok")
		g.Step("delayed", named.Task("delayed", queue.Delay(time.Millisecond))).After("ok")
		g.Step("far", named.Task("far", queue.In(s.queues[len(s.queues)/2]))).After("ok")
		f := s.start(g)
		grow()
		approved := s.Now()
		is(t, f.Approve(t.Context(), "ok", nil), nil)
		for _, name := range s.queues {
			check("the oldest in "+name, s.Count(name).OldestReady, approved)
		}
		redistest.Eventually(t, "the wait counts", func() bool { return s.Count(last).OldestReady > 0 })

		var returned rig.Log[time.Time]
		var config worker.Config
		for _, name := range s.queues {
			config.Queues = append(config.Queues, worker.Queue{Name: name})
		}
		w := s.Worker(config)
		w.Observe(func(e worker.Event) {
			if e.Type == worker.Started && e.ID == "child" {
				check("the child", e.Waited, returned.All()[0])
			} else if e.Type == worker.Started {
				check("a step in "+e.Queue, e.Waited, approved)
			}
		})
		worker.Handle(w, named, func(ctx context.Context, j *job) error {
			if j.Payload != "split" {
				return nil
			}
			err := flow.Spawn(ctx, j, named.Task("child", queue.ID("child")))
			grow()
			returned.Add(s.Now())
			return err
		})
		s.Start(w)
		s.wait(f, flow.Done)
	})
}

func TestAStepThatTakesAnIDDeletesTheRecordUnderItUnlessItsQueueRefusesTheFlow(t *testing.T) {
	each(t, func(t *testing.T, s *stage) {
		reused := named.Task("reused", queue.ID("reused"), queue.In(s.queues[len(s.queues)-1]))
		s.work(nil)
		s.Await(s.Put(reused.With(queue.Keep(time.Hour)))[0], queue.Done)

		taken := reused.With(queue.ID("taken"), queue.Delay(time.Hour))
		s.Put(taken)
		g := flow.New("refused")
		g.Step("a", reused).Then("b", taken)
		_, err := flow.Start(t.Context(), s.Client, g)
		is(t, err, queue.ErrDuplicate)
		must(s.Lookup(t.Context(), "", "reused"))(t)

		g = flow.New("started")
		g.Step("a", named.Task("a")).Then("b", reused)
		s.wait(s.start(g), flow.Done)
		_, err = s.Lookup(t.Context(), "", "reused")
		is(t, err, queue.ErrNotFound)
	})
}
