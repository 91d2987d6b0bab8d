package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// attempt names one try at a task. All its runs but one need an excuse.
type attempt struct{ task, retry int32 }

// run is one start of an attempt.
type run struct {
	worker, at, crashes int32
	// finished is set if its handler succeeded, and stored if Redis took its outcome.
	finished, stored, cancelled bool
}

// mishaps is where the ledger has what befell a worker.
type mishaps struct {
	// lastFault is its last kill or lost lease, and stop when it was first told to stop.
	lastFault, stop int32
}

// countedCrashes is how many recoveries of a task are sure to be counted in its record.
const countedCrashes = 2

// cut reports whether a fault brought the run to nothing. Its worker's word is not
// enough: Redis must have had the task recovered, or the test must have told the
// worker to stop.
func (r run) cut(all []run, m mishaps) bool {
	if r.stored || (!r.cancelled && m.lastFault < r.at) {
		return false
	}
	recovered := r.crashes >= countedCrashes || slices.ContainsFunc(all, func(other run) bool { return other.crashes > r.crashes })
	return recovered || (!r.finished && m.stop > 0 && m.stop < all[len(all)-1].at)
}

func (s *Scene) judgeRepeats(v *Verdict, entries []Entry) {
	s.T.Helper()
	complain := s.complainer()
	runs, workers := readRuns(entries)
	for key, all := range runs {
		if len(all) == 1 || s.tasks[key.task-1].excused {
			continue
		}
		v.Repeated += len(all) - 1
		sound := 0
		for _, r := range all {
			if r.cut(all, workers[r.worker]) {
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

func readRuns(entries []Entry) (map[attempt][]run, map[int32]mishaps) {
	runs, workers := map[attempt][]run{}, map[int32]mishaps{}
	for at, e := range entries {
		key, worker := attempt{int32(e.Task), int32(e.Retry)}, int32(e.Worker)
		r, m := openRun(runs[key], worker), workers[worker]
		switch e.What {
		case Started:
			runs[key] = append(runs[key], run{worker: worker, at: int32(at), crashes: int32(e.Crashes)})
		case Killed, LeaseLost:
			workers[worker] = mishaps{int32(at), m.stop}
		case Stopping:
			workers[worker] = mishaps{m.lastFault, cmp.Or(m.stop, int32(at))}
		case Finished:
			r.finished = true
		case Succeeded, Retried, Died:
			r.stored = true
		case Cancelled, Interrupted:
			r.cancelled = true
		}
	}
	return runs, workers
}

// openRun is the worker's latest run that has no end yet, or else a blank one.
func openRun(runs []run, worker int32) *run {
	for i := len(runs) - 1; i >= 0; i-- {
		if r := &runs[i]; r.worker == worker && !r.stored && !r.cancelled {
			return r
		}
	}
	return new(run)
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
			fmt.Fprintf(&text, "\n%s worker %d: try %d %s, %d crashes", when, e.Worker, e.Retry, e.What, e.Crashes)
		case slices.Contains([]What{Stopping, Killed, LeaseLost}, e.What) &&
			slices.ContainsFunc(s.runs, func(r run) bool { return int(r.worker) == e.Worker }):
			fmt.Fprintf(&text, "\n%s worker %d: %s", when, e.Worker, e.What)
		}
	}
	return text.String()
}
