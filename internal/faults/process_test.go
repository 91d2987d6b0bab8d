package faults_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// heldBy is how many tasks Redis has down to a worker.
func heldBy(s *faults.Scene, p *faults.Process) (held int) {
	workers, err := s.Workers(s.T.Context())
	must(s.T, err)
	for _, w := range workers {
		if w.Name == strconv.Itoa(p.Number) {
			held += w.Running
		}
	}
	return held
}

func TestKillsLoseNothingAndRepeatOnlyWhatWasHeld(t *testing.T) {
	t.Parallel()
	const tasks = 10_000
	s, config := faults.New(t), faults.Worker{Concurrency: 10, Lease: 3 * time.Second}
	s.Add(tasks, faults.Plan{Sleep: faults.Size(10*time.Millisecond, 50*time.Millisecond)})
	workers := []*faults.Process{s.Start(config), s.Start(config), s.Start(config)}
	held := map[*faults.Process]int{}
	for len(held) < 2 || s.Ledger.Count(faults.Finished) < tasks*3/4 && len(held) < 30 {
		time.Sleep(time.Second)
		i := rand.N(len(workers))
		workers[i].Kill()
		held[workers[i]] = heldBy(s, workers[i])
		workers[i] = s.Start(config)
	}
	v := s.Finish()
	for p, held := range held {
		if cut := v.Cut[p.Number]; cut > held && p.Count(faults.LeaseLost) == 0 {
			t.Errorf("worker %d held %d tasks at its kill, and %d of its runs were repeated", p.Number, held, cut)
		}
	}
}

func TestAKilledWorkersTasksRunAgainWithin15SecondsPastAnyBacklog(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	s.Add(3, faults.Plan{}, queue.Timeout(24*time.Hour))
	first := s.Start(faults.Worker{Concurrency: 3, Hang: true})
	first.Await(faults.Started, 3)
	// A minute of work for the second worker, were it to go on that long.
	s.Add(600, faults.Plan{Sleep: 100 * time.Millisecond})
	s.Start(faults.Worker{Concurrency: 1})
	first.Kill()
	killed := time.Now()

	var again []faults.Entry
	redistest.Eventually(t, "the three run again", func() bool {
		again = nil
		for _, e := range s.Ledger.Of(faults.Started)[3:] {
			if e.Task <= 3 {
				again = append(again, e)
			}
		}
		return len(again) == 3
	})
	if last := again[2]; last.At.Sub(killed) > 15*time.Second || last.Retry != 0 {
		t.Errorf("the last ran again after %s, with %d retries used", last.At.Sub(killed), last.Retry)
	}
	s.Start(faults.Worker{Concurrency: 200})
	s.Finish()
}

func TestADeployLosesNothingAndUsesNoRetry(t *testing.T) {
	t.Parallel()
	// With this lease, a task that had to wait for one would count as stuck.
	s, config := faults.New(t), faults.Worker{Lease: time.Hour, Grace: 10 * time.Millisecond}
	stopQuick, stopSlow := s.Load(faults.Plan{}), s.Load(faults.Plan{Sleep: 30 * time.Millisecond})
	old := s.Start(config)
	for range 50 {
		old.Await(faults.Started, 1)
		next := s.Start(config)
		old.Stop()
		old = next
	}
	must(t, stopQuick())
	must(t, stopSlow())
	s.Finish()
	if s.Ledger.Count(faults.Cancelled) == 0 {
		t.Error("no shutdown cancelled a handler, so the scenario shows nothing")
	}
	if retried := s.Count(queue.DefaultQueue).Totals.Retried; retried > 0 {
		t.Errorf("%d retries were used", retried)
	}
}

// returnsLate holds back what a handler returns until the worker cancels it.
var returnsLate = faults.NewProgram("returns late", func(in *faults.Inside) {
	in.Config.Middleware = append(in.Config.Middleware, func(next queue.Handler[*worker.Attempt]) queue.Handler[*worker.Attempt] {
		return func(ctx context.Context, a *worker.Attempt) error {
			err := next(ctx, a)
			<-ctx.Done()
			return err
		}
	})
})

func TestATryThatFailsAsTheGraceEndsRunsAgainAndOneThatSucceedsDoesNot(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	s.Add(1, faults.Plan{Fails: 1})
	s.Add(1, faults.Plan{})
	first := s.Start(faults.Worker{Grace: time.Millisecond, Program: returnsLate})
	first.Await(faults.Started, 2)
	first.Await(faults.Finished, 1)
	first.Stop()
	s.Start(faults.Worker{})
	if v := s.Finish(); v.Repeated != 1 {
		t.Errorf("%d runs were repeated; want 1", v.Repeated)
	}
}

func TestALeaseHoldsThroughALongShutdown(t *testing.T) {
	t.Parallel()
	s, config := faults.New(t), faults.Worker{Lease: 2 * time.Second}
	s.Add(1, faults.Plan{Sleep: 10 * time.Second})
	first := s.Start(config)
	first.Await(faults.Started, 1)
	s.Start(config)
	time.Sleep(time.Second)
	first.Stop()
	s.FinishOnce()
}

func TestALeaseHoldsWhileHandlersBurnEveryCore(t *testing.T) {
	// Not parallel: it would starve the other scenes.
	s := faults.New(t)
	config := faults.Worker{Lease: faults.Size(faults.ShortLease, worker.DefaultLease), Concurrency: 2 * runtime.GOMAXPROCS(0)}
	s.Add(config.Concurrency, faults.Plan{Burn: 5 * config.Lease})
	s.Start(config).Await(faults.Started, config.Concurrency)
	s.Start(config)
	s.FinishOnce()
}

func TestAFrozenWorkerIsCancelledAndItsOutcomeRefused(t *testing.T) {
	t.Parallel()
	for name, returns := range map[string]bool{"still running": false, "returns as it wakes": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := faults.New(t)
			id := s.Add(1, faults.Plan{})[0]
			// The proxy keeps the woken worker from learning of its loss too soon.
			proxy := redistest.NewProxy(t, s.Server)
			first := s.Start(faults.Worker{URL: proxy.URL(), Lease: faults.ShortLease, Hang: true})
			first.Await(faults.Started, 1)
			if returns {
				caught, deliver := proxy.Hold(settles)
				first.Release()
				await(t, caught)
				first.Pause()
				proxy.Intercept(cutScripts)
				defer deliver()
			} else {
				first.Pause()
			}
			second := s.Start(faults.Worker{Hang: true})
			second.Await(faults.Started, 1)

			proxy.Intercept(nil)
			first.Resume()
			first.Await(faults.LeaseLost, 1)
			if !returns {
				first.Await(faults.Cancelled, 1)
			}
			first.Stop()
			if info := s.Await(id, queue.Running); info.Worker != strconv.Itoa(second.Number) || info.RetryCount != 0 {
				t.Errorf("the task is with worker %s, with %d retries used", info.Worker, info.RetryCount)
			}
			second.Release()
			s.Finish()
			if first.Count(faults.Succeeded) != 0 || second.Count(faults.Succeeded) != 1 {
				t.Error("the outcome that counts is not the second worker's")
			}
		})
	}
}

func TestAPoisonTaskAloneIsDeadWithinFiveCrashes(t *testing.T) {
	t.Parallel()
	s, healthy := faults.New(t), faults.Plan{Sleep: 20 * time.Millisecond}
	s.Add(50, healthy)
	poison := s.Add(1, faults.Plan{Exit: true, Sleep: 5 * time.Millisecond})[0]
	s.Add(50, healthy)
	config := faults.Worker{Concurrency: 101, Lease: faults.ShortLease / 2}
	p := s.Start(config)
	redistest.Eventually(t, "a task is dead", func() bool {
		if p.Exited() {
			p = s.Start(config)
		}
		return s.Ledger.Count(faults.Died) > 0
	})
	v := s.Finish()
	info := s.Await(poison, queue.Dead)
	if crashes := s.Ledger.Count(faults.Killed); v.Dead != 1 || info.Reason != queue.Crashed || info.RetryCount != 0 || crashes > 5 {
		t.Errorf("%d dead after %d crashes, the poison as %q with %d retries used", v.Dead, crashes, info.Reason, info.RetryCount)
	}
}

var (
	newKind    = queue.NewKind[faults.Plan]("new", queue.MaxRetries(0))
	newRelease = faults.NewProgram("new release", func(in *faults.Inside) {
		in.Then(func(w *worker.Worker) { worker.Handle(w, newKind, in.Run) })
	})
)

func TestANewKindWaitsForANewWorkerWithoutSpinning(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	proxy := redistest.NewProxy(t, s.Server)
	calls := countCalls(proxy, redistest.Call.IsScript)
	old := s.Start(faults.Worker{URL: proxy.URL()})
	began := time.Now()
	id := s.Put(newKind.Task(s.Number(faults.Plan{})))[0]
	first := s.Await(id, queue.Scheduled).DueAt
	redistest.Eventually(t, "it is put back again", func() bool { return s.Await(id, queue.Scheduled).DueAt.After(first) })
	if n, most := calls.Load(), 20+10*int64(time.Since(began).Seconds()); n > most {
		t.Errorf("%d calls in %s", n, time.Since(began))
	}
	old.Stop()
	s.Start(faults.Worker{Program: newRelease})
	s.FinishOnce()
}

const draining faults.What = "draining"

var saysWhenStopping = faults.NewProgram("says when stopping", func(in *faults.Inside) {
	in.Then(func(w *worker.Worker) {
		go func() {
			for !errors.Is(w.Ready(), worker.ErrShutdown) {
				time.Sleep(time.Millisecond)
			}
			in.Note(draining, 0, 0)
		}()
	})
})

func isListed(s *faults.Scene, p *faults.Process) bool {
	workers, err := s.Workers(s.T.Context())
	must(s.T, err)
	return slices.ContainsFunc(workers, func(w queue.WorkerInfo) bool { return w.Name == strconv.Itoa(p.Number) })
}
