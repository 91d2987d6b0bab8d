package faults_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func cancelOne(s *faults.Scene, id string) {
	s.T.Helper()
	if n, err := s.Cancel(s.T.Context(), queue.Filter{IDs: []string{id}}); n != 1 || err != nil {
		s.T.Fatalf("it cancelled %d tasks, with %v; want 1", n, err)
	}
}

// endsCancelled finishes a scene, in which the task must have started only once.
func endsCancelled(s *faults.Scene, id string, number int) {
	s.T.Helper()
	s.Excuse(number)
	s.Await(id, queue.Cancelled)
	s.Finish()
	others := func(e faults.Entry) bool { return e.Task != number }
	if starts := slices.DeleteFunc(s.Ledger.Of(faults.Started), others); len(starts) != 1 {
		s.T.Errorf("the cancelled task started %d times", len(starts))
	}
}

func TestACancelledTaskWhoseWorkerIsKilledNeverRunsAgain(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"before the kill", "after the kill"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			s := faults.New(t)
			id := s.Add(2, faults.Plan{}, queue.Keep(time.Hour))[0]
			victim := s.Start(faults.Worker{Hang: true, Lease: faults.ShortLease})
			victim.Await(faults.Started, 2)
			if when == "before the kill" {
				victim.Pause() // or it would end the task itself
				cancelOne(s, id)
				victim.Kill()
			} else {
				victim.Kill()
				cancelOne(s, id)
			}
			s.Start(faults.Worker{Lease: faults.ShortLease})
			endsCancelled(s, id, 1)
		})
	}
}

func TestACancelHoldsThroughLostReplies(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	cancelOne(s, s.Add(1, faults.Plan{})[0]) // so that Redis knows the script
	s.Excuse(2)
	id := s.Add(1, faults.Plan{}, queue.Keep(time.Hour))[0]
	s.Start(faults.Worker{Hang: true}).Await(faults.Started, 1)

	var cancels, outcomes atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		if argument(c, "refs") == id && cancels.Add(1) == 1 || settles(c) && outcomes.Add(1) == 1 {
			return redistest.CutAfter
		}
		return redistest.Pass
	})
	cancelOne(s, id)
	if endsCancelled(s, id, 3); cancels.Load() < 2 || outcomes.Load() < 2 {
		t.Errorf("the cancel was sent %d times and the outcome %d; want each sent again", cancels.Load(), outcomes.Load())
	}
}

func TestAPauseHoldsThroughALostReplyAKillAndARestart(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	must(t, s.Resume(t.Context(), queue.DefaultQueue)) // so that Redis knows the script
	s.Add(3, faults.Plan{})
	victim := s.Start(faults.Worker{Hang: true, Lease: faults.ShortLease})
	victim.Await(faults.Started, 3)

	cut := proxy.Once(redistest.CutAfter, func(c redistest.Call) bool { return argument(c, "paused") != "" })
	must(t, s.Pause(t.Context(), queue.DefaultQueue))
	await(t, cut)
	s.Add(5, faults.Plan{})
	victim.Kill()

	// The first recovers the victim's tasks, and each asks for work more than once.
	for range 2 {
		asked := countCalls(proxy, claims)
		p := s.Start(faults.Worker{Lease: faults.ShortLease})
		s.Reach(faults.Recovered, 3)
		from := asked.Load()
		redistest.Eventually(t, "the worker asks for work", func() bool { return asked.Load() >= from+2 })
		p.Stop()
		if got := s.Count(queue.DefaultQueue); p.Count(faults.Started) > 0 || !got.Paused || got.Ready != 8 {
			t.Fatalf("worker %d started %d tasks: %+v", p.Number, p.Count(faults.Started), got)
		}
	}
	s.Start(faults.Worker{})
	must(t, s.Resume(t.Context(), queue.DefaultQueue))
	s.Finish()
}

// everySecond declares a schedule for a queue that no worker serves, where its
// tasks stay to be counted.
var everySecond = faults.NewProgram("cron", func(in *faults.Inside) {
	in.Then(func(w *worker.Worker) {
		w.Schedule(worker.Cron{Schedule: "* * * * * *", CatchUp: 1000, Task: faults.Planned.Task(faults.Plan{}, queue.In("ticks"))})
	})
})

func TestEachCronTickMakesOneTaskThroughKillsAndLostReplies(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	ticking := faults.Worker{Lease: faults.ShortLease, Program: everySecond}
	fires := func(c redistest.Call) bool { return c.Name() == "evalsha" && c.Mentions("rebound-tick") }
	moreTicks := func() {
		from := s.Count("ticks").Ready
		redistest.Eventually(t, "a tick fires", func() bool { return s.Count("ticks").Ready > from })
	}
	for range faults.Size(1, 10) {
		// A lone worker dies with its tick on the way, which lands after others have fired it.
		caught, deliver := proxy.Hold(fires)
		lone := s.Start(ticking)
		await(t, caught)
		lone.Kill()
		rivals := []*faults.Process{s.Start(ticking), s.Start(ticking)}
		moreTicks()
		deliverLate(s, deliver)

		await(t, proxy.Once(redistest.CutAfter, fires))
		for _, p := range rivals {
			moreTicks()
			p.Kill()
		}
	}

	var ticks []time.Time
	for task, err := range s.Tasks(t.Context(), queue.Ready, queue.Filter{Queues: []string{"ticks"}}) {
		at, unreadable := time.Parse(time.RFC3339, task.Headers["rebound-tick"])
		must(t, errors.Join(err, unreadable))
		ticks = append(ticks, at)
	}
	slices.SortFunc(ticks, time.Time.Compare)
	for i, at := range ticks {
		if at.Sub(ticks[0]) != time.Duration(i)*time.Second {
			t.Fatalf("a tick is missing or doubled: %v", ticks)
		}
	}
	if problems := s.Broken(); len(ticks) < 3 || problems != nil {
		t.Errorf("there are %d ticks, and the doctor finds %q", len(ticks), problems)
	}
}
