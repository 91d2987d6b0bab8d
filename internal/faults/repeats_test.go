package faults

import "testing"

func TestOnlyAFaultThatTheLedgerProvesExcusesARepeat(t *testing.T) {
	t.Parallel()
	first := func(what What) Entry { return Entry{What: what, Task: 1, Worker: 1} }
	again, recovered := Entry{What: Started, Task: 1, Worker: 2}, Entry{What: Started, Task: 1, Worker: 2, Crashes: 1}
	for name, c := range map[string]struct {
		then []Entry
		cut  bool
	}{
		"killed and recovered":            {[]Entry{first(Finished), first(Killed), recovered}, true},
		"recovered before it knew":        {[]Entry{recovered, first(LeaseLost)}, true},
		"interrupted":                     {[]Entry{first(Stopping), again, first(Interrupted)}, true},
		"recovered from a sound worker":   {[]Entry{recovered}, false},
		"handed back long before a kill":  {[]Entry{again, first(Killed)}, false},
		"stored before a kill":            {[]Entry{first(Succeeded), first(Killed), recovered}, false},
		"a success called interrupted":    {[]Entry{first(Stopping), first(Finished), first(Interrupted), again}, false},
		"cancelled before it had to stop": {[]Entry{first(Cancelled), again, first(Stopping)}, false},
	} {
		runs, workers := readRuns(append([]Entry{first(Up), first(Started)}, c.then...))
		if all := runs[attempt{task: 1}]; all[0].cut(all, workers[1]) != c.cut {
			t.Errorf("%s: cut is %v", name, !c.cut)
		}
	}
}
