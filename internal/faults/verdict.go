package faults

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
)

// Verdict counts what became of a scene's tasks.
type Verdict struct {
	// Accepted tasks were enqueued with no error, and Unsure ones with an unknown outcome.
	Accepted, Unsure int
	Done, Dead       int
	// Lost tasks were accepted and are nowhere. Stuck ones are live and go nowhere.
	Lost, Stuck int
	// Repeated counts the runs of an attempt after its first, and Unexplained
	// those that no kill, lost lease or cancelling shutdown accounts for.
	Repeated, Unexplained int
	// Cut is how many runs of each worker came to nothing, and were repeated.
	Cut map[int]int
}

func (v Verdict) String() string {
	return fmt.Sprintf("accepted %d, unsure %d, done %d, dead %d, lost %d, stuck %d, repeated %d, unexplained %d",
		v.Accepted, v.Unsure, v.Done, v.Dead, v.Lost, v.Stuck, v.Repeated, v.Unexplained)
}

// Finish waits for the queues to drain and stops the workers. It fails the test
// unless every accepted task ended once and as planned, every repeated run has
// a cause, and the doctor finds nothing broken.
func (s *Scene) Finish() Verdict {
	s.T.Helper()
	v := Verdict{Stuck: s.drain(), Cut: map[int]int{}}
	for _, p := range s.processes {
		// A worker that has not connected yet has nothing to stop.
		if !p.Exited() && v.Stuck == 0 && p.Count(Up) > 0 {
			p.Stop()
		}
	}
	entries := s.Ledger.All()
	s.judgeEnds(&v, entries)
	s.judgeRepeats(&v, entries)
	for _, problem := range s.Broken() {
		s.T.Errorf("doctor: %s", problem)
	}
	if s.T.Log(v); v.Lost+v.Stuck+v.Unexplained > 0 {
		s.T.Error("tasks were lost, stuck or repeated without cause")
	}
	return v
}

// FinishOnce is [Scene.Finish] for a scenario in which no attempt may run twice.
func (s *Scene) FinishOnce() Verdict {
	s.T.Helper()
	v := s.Finish()
	if recovered := s.Ledger.Count(Recovered); v.Repeated+recovered > 0 {
		s.T.Errorf("%d runs were repeated and %d tasks recovered; want none", v.Repeated, recovered)
	}
	return v
}

// drain returns how many tasks are live once there are none, or once none has
// ended for long.
func (s *Scene) drain() (live int) {
	s.T.Helper()
	var ended int64
	for moved := time.Now(); time.Since(moved) < redistest.Patience; time.Sleep(20 * time.Millisecond) {
		stats, err := s.Stats(s.T.Context())
		s.must(err)
		before := ended
		live, ended = 0, 0
		for _, q := range stats {
			live, ended = live+int(q.Live()), ended+q.Totals.Succeeded+q.Totals.Died
		}
		if live == 0 {
			break
		}
		if ended != before {
			moved = time.Now()
		}
	}
	return live
}

// complainer reports the first few faults of a kind, which may come by the thousand.
func (s *Scene) complainer() func(format string, values ...any) {
	left := 10
	return func(format string, values ...any) {
		s.T.Helper()
		if left--; left >= 0 {
			s.T.Errorf(format, values...)
		}
	}
}

func (s *Scene) judgeEnds(v *Verdict, entries []Entry) {
	s.T.Helper()
	complain := s.complainer()
	started, finished := make([]bool, len(s.tasks)+1), make([]bool, len(s.tasks)+1)
	for _, e := range entries {
		switch e.What {
		case Started:
			started[e.Task] = true
		case Finished:
			finished[e.Task] = true
		}
	}
	dead, excused := s.deadTasks(), 0
	for i, f := range s.tasks {
		n := i + 1
		switch {
		case f.excused:
			excused++
			continue
		case f.accepted:
			v.Accepted++
		case f.unsure:
			v.Unsure++
		case started[n]:
			complain("task %d was refused, and ran", n)
		}
		switch {
		case dead[n] > 1, dead[n] == 1 && !f.dies:
			complain("task %d is dead %d times, against its plan", n, dead[n])
		case dead[n] == 1:
			v.Dead++
		case finished[n]:
			v.Done++
		case f.accepted:
			v.Lost++
			complain("task %d was accepted, and is neither done nor dead", n)
		}
	}
	v.Lost = max(v.Lost-v.Stuck, 0)
	if !s.Others {
		s.judgeTotals(v.Accepted-v.Stuck, v.Accepted+v.Unsure+excused)
	}
}

// judgeTotals checks that Redis counts one end for each task.
func (s *Scene) judgeTotals(least, most int) {
	s.T.Helper()
	stats, err := s.Stats(s.T.Context())
	s.must(err)
	ends := 0
	for _, q := range stats {
		ends += int(q.Totals.Succeeded + q.Dead)
	}
	if ends < least || ends > most {
		s.T.Errorf("Redis counts %d tasks as done or dead; want %d to %d", ends, least, most)
	}
}

// deadTasks counts the dead by their plan's number.
func (s *Scene) deadTasks() map[int]int {
	s.T.Helper()
	ctx, dead := s.T.Context(), map[int]int{}
	names, err := s.Queues(ctx)
	s.must(err)
	for _, name := range names {
		q := sealed.Open(s.Client).Queue(name)
		for page, err := range q.Pages(ctx, store.Range{State: store.StateDead}) {
			s.must(err)
			records, err := q.Records(ctx, page.Refs)
			s.must(err)
			s.must(q.Fill(ctx, records...))
			for _, r := range records {
				var plan Plan
				_ = json.Unmarshal([]byte(r.Payload), &plan) // any other payload counts as number 0
				dead[plan.N]++
			}
		}
	}
	return dead
}
