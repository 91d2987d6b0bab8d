package faults

import (
	"fmt"
	"slices"
	"strings"
)

// attempt names one try at a task. All its runs but one need an excuse.
type attempt struct{ task, retry int32 }

// run is one start of an attempt.
type run struct {
	worker, at        int32
	stored, cancelled bool
}

func (s *Scene) judgeRepeats(v *Verdict, entries []Entry) {
	s.T.Helper()
	complain := s.complainer()
	runs := map[attempt][]run{}
	lastFault := map[int32]int32{} // by worker: its last kill or lost lease
	stopping := map[int32]bool{}
	for at, e := range entries {
		key, worker := attempt{int32(e.Task), int32(e.Retry)}, int32(e.Worker)
		switch e.What {
		case Started:
			runs[key] = append(runs[key], run{worker: worker, at: int32(at)})
		case Killed, LeaseLost:
			lastFault[worker] = int32(at)
		case Stopping:
			stopping[worker] = true
		case Succeeded, Retried, Died, Cancelled, Interrupted:
			if r := openRun(runs[key], worker); r != nil {
				// A worker's word that it was interrupted counts only if it was told to stop.
				r.cancelled = e.What == Cancelled || (e.What == Interrupted && stopping[worker])
				r.stored = !r.cancelled
			}
		}
	}
	for key, all := range runs {
		if len(all) == 1 || s.tasks[key.task-1].excused {
			continue
		}
		v.Repeated += len(all) - 1
		sound := 0
		for _, r := range all {
			if r.cancelled || (!r.stored && lastFault[r.worker] > r.at) {
				v.Cut[int(r.worker)]++
			} else {
				sound++
			}
		}
		if sound > 1 && !s.Lossy {
			v.Unexplained += sound - 1
			complain("try %d of task %d ran again without cause:%s", key.retry, key.task, story{entries, int(key.task), all})
		}
	}
}

// openRun is the worker's latest run that has no end yet.
func openRun(runs []run, worker int32) *run {
	for i := len(runs) - 1; i >= 0; i-- {
		if r := &runs[i]; r.worker == worker && !r.stored && !r.cancelled {
			return r
		}
	}
	return nil
}

// story prints what the ledger has on a task, and on the workers that ran it. It
// reads the whole ledger, so it waits until it is printed.
type story struct {
	entries []Entry
	task    int
	runs    []run
}

func (s story) String() string {
	var text strings.Builder
	for _, e := range s.entries {
		when := e.At.Format("15:04:05.000000")
		switch {
		case e.Task == s.task:
			fmt.Fprintf(&text, "\n%s worker %d: try %d %s", when, e.Worker, e.Retry, e.What)
		case slices.Contains([]What{Stopping, Killed, LeaseLost}, e.What) &&
			slices.ContainsFunc(s.runs, func(r run) bool { return int(r.worker) == e.Worker }):
			fmt.Fprintf(&text, "\n%s worker %d: %s", when, e.Worker, e.What)
		}
	}
	return text.String()
}
