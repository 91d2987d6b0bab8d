package faults_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

// argument returns the first value of a script's named argument.
func argument(c redistest.Call, name string) string {
	if i := slices.Index(c, name); c.IsScript() && i >= 0 && i+2 < len(c) {
		return c[i+2]
	}
	return ""
}

func claims(c redistest.Call) bool   { return argument(c, "want") != "" && argument(c, "want") != "0" }
func settles(c redistest.Call) bool  { return argument(c, "settled") != "" }
func leaves(c redistest.Call) bool   { return argument(c, "leave") != "" }
func enqueues(c redistest.Call) bool { return argument(c, "tasks") != "" && !settles(c) }

func cutScripts(c redistest.Call) redistest.Action {
	if c.IsScript() {
		return redistest.CutBefore
	}
	return redistest.Pass
}

// cutAFifth cuts one call in ten before Redis sees it, and one in ten after.
func cutAFifth(redistest.Call) redistest.Action {
	switch rand.N(10) {
	case 0:
		return redistest.CutBefore
	case 1:
		return redistest.CutAfter
	}
	return redistest.Pass
}

func countCalls(proxy *redistest.Proxy, match func(redistest.Call) bool) *atomic.Int64 {
	var calls atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		if match(c) {
			calls.Add(1)
		}
		return redistest.Pass
	})
	return &calls
}

func await(t *testing.T, caught <-chan struct{}) {
	t.Helper()
	select {
	case <-caught:
	case <-time.After(redistest.Patience):
		t.Fatal("the call never came")
	}
}

// proxied starts a scene in which everything goes through a proxy. One task has
// been through it, so that the queue exists and Redis knows the scripts.
func proxied(t *testing.T) (*faults.Scene, *redistest.Proxy) {
	t.Helper()
	server := redistest.Real(t)
	proxy := redistest.NewProxy(t, server)
	s := faults.At(t, proxy.URL(), "")
	s.Server = server
	s.Add(1, faults.Plan{})
	p := s.Start(faults.Worker{})
	s.Reach(faults.Succeeded, 1)
	p.Stop()
	return s, proxy
}

// deliverLate sends a held call on, and returns once Redis has run it.
func deliverLate(s *faults.Scene, deliver func()) {
	before := s.Server.Info("cmdstat_evalsha")
	deliver()
	redistest.Eventually(s.T, "the late call lands", func() bool { return s.Server.Info("cmdstat_evalsha") != before })
}

func TestCutCallsStrandAndDoubleNothing(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	s.Start(faults.Worker{Concurrency: 20})
	s.Start(faults.Worker{Concurrency: 20})
	proxy.Intercept(cutAFifth)
	for range 50 {
		s.Add(90, faults.Plan{})
		s.Add(8, faults.Plan{Fails: 2})
		s.Add(2, faults.Plan{Fails: 99})
	}
	s.Reach(faults.Succeeded, 4500)
	proxy.Intercept(nil)
	if v := s.FinishOnce(); v.Done != 4901 || v.Dead != 100 {
		t.Errorf("want 4901 done and 100 dead")
	}
	if told := s.Ledger.Count(faults.Succeeded) + s.Ledger.Count(faults.Died); told != 5001 {
		t.Errorf("observers heard of %d ends", told)
	}
}

func TestReadsRideOutCutCalls(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	id := s.Add(1, faults.Plan{})[0]
	p := s.Start(faults.Worker{URL: s.Server.URL(), Hang: true})
	p.Await(faults.Started, 1)
	proxy.Intercept(cutAFifth)
	for range 10 {
		_, lookup := s.Lookup(t.Context(), "", id)
		_, doctor := s.Doctor(t.Context())
		must(t, errors.Join(lookup, doctor))
	}
	p.Release()
	s.FinishOnce()
}

func TestALateCallStrandsAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for name, match := range map[string]func(redistest.Call) bool{"claim": claims, "outcome": settles, "enqueue": enqueues} {
		for _, when := range []string{"while the worker runs", "after it has left"} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				s, proxy := proxied(t)
				caught, deliver := proxy.Hold(match)
				s.Add(20, faults.Plan{Fails: 1})
				p := s.Start(faults.Worker{Lease: 2 * time.Second})
				await(t, caught)
				s.Reach(faults.Succeeded, 21)
				if when == "after it has left" {
					p.Stop()
				}
				// These are there for a late claim to take.
				s.Add(20, faults.Plan{})
				deliverLate(s, deliver)
				s.Start(faults.Worker{})
				s.FinishOnce()
			})
		}
	}
	t.Run("steps of a cancelled flow", func(t *testing.T) { lateForItsFlow(t, false) })
	t.Run("children of a cancelled flow", func(t *testing.T) { lateForItsFlow(t, true) })
}

func TestAnEnqueueWhoseReplyIsLostIsStoredOnceThoughItHasFinished(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	s.Start(faults.Worker{URL: s.Server.URL()})
	var tries atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		switch {
		case !enqueues(c):
		case tries.Add(1) == 1:
			return redistest.CutAfter
		case s.Ledger.Count(faults.Succeeded) < 2:
			return redistest.CutBefore
		}
		return redistest.Pass
	})
	s.Add(1, faults.Plan{})
	s.FinishOnce()
}

// A producer that is frozen in mid-call may wake when the proof that its call ran is gone.
func TestAnEnqueueIsNotSentAgainOnceItsReceiptHasExpired(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	var tries atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		if !enqueues(c) {
			return redistest.Pass
		}
		switch tries.Add(1) {
		case 1:
			return redistest.CutAfter
		case 2:
			s.Server.Client().Del(t.Context(), s.Server.Client().Keys(t.Context(), "*:receipt:*").Val()...)
			proxy.Skew(3 * time.Minute)
		}
		return redistest.Pass
	})
	ids, err := s.Offer([]faults.Plan{{}})
	if !errors.Is(err, queue.ErrUnknownOutcome) || ids[0] == "" {
		t.Errorf("got id %q and %v; want an unknown outcome", ids[0], err)
	}
	s.Start(faults.Worker{})
	s.FinishOnce()
}

func TestAnEnqueueThatGetsNoAnswerSaysSoWithItsID(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		if enqueues(c) {
			return redistest.CutAfter
		}
		return redistest.Pass
	})
	id, err := s.Enqueue(t.Context(), faults.Planned.Task(s.Number(faults.Plan{})))
	if !errors.Is(err, queue.ErrUnknownOutcome) {
		t.Fatalf("got %v", err)
	}
	s.Await(id, queue.Ready)
	s.Start(faults.Worker{})
	s.FinishOnce()
}

func TestALostReplyToAWorkersLastCallLosesNoEvent(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	s.Add(1, faults.Plan{})
	p := s.Start(faults.Worker{Hang: true, Program: saysWhenStopping})
	p.Await(faults.Started, 1)
	caught := proxy.Once(redistest.CutAfter, leaves)
	p.Term()
	p.Await(draining, 1)
	p.Release()
	await(t, caught)
	p.Wait()
	if p.Count(faults.Succeeded) != 1 || p.Count(faults.LeaseLost) != 0 {
		t.Errorf("it reported %d successes and %d lost leases", p.Count(faults.Succeeded), p.Count(faults.LeaseLost))
	}
	s.FinishOnce()
}

func TestWorkGoesOnPastHalfOpenConnections(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	p := s.Start(faults.Worker{})
	// Calls that overlap leave the pool full of connections, all of which go dead.
	proxy.Delay(100 * time.Millisecond)
	var calls sync.WaitGroup
	for range 15 {
		calls.Go(func() { _, _ = s.Queues(t.Context()) })
	}
	calls.Wait()
	proxy.Delay(0)
	proxy.HalfOpen()
	subscribed := countCalls(proxy, func(c redistest.Call) bool { return c.Name() == "subscribe" })

	s.Add(10, faults.Plan{})
	p.Await(faults.Succeeded, 10)
	began := time.Now()
	redistest.Eventually(t, "the worker listens again", func() bool { return subscribed.Load() > 0 })
	if waited := time.Since(began); waited > 20*time.Second {
		t.Errorf("the worker was deaf for %s more", waited)
	}
	s.FinishOnce()
}
