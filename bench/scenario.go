package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// A scenario is one row of a table.
type scenario struct {
	name  string // for -only
	group string // the table that it belongs to, also for -only
	rank  int    // its place in the table; equal ranks keep the order of registration
	title string
	unit  unit

	// tasks names the systems that take part and gives each its number of
	// tasks. Slow systems get fewer, so that every run lasts a few seconds.
	tasks  sizes
	target target

	setup     setup
	redisArgs []string      // added to the server's command line
	roundTrip time.Duration // if set, clients reach Redis through a delaying proxy

	// waits marks a scenario that spends its time waiting on timers. All runs
	// of such scenarios go side by side, after the others.
	waits bool

	// run does one run. It calls t.timed once, or sets t.value itself.
	run func(t *trial) error
}

type sizes map[string]int

// A unit says how a figure is printed and which way is better.
type unit struct {
	name          string
	lowerIsBetter bool
}

var (
	tasksPerSecond    = unit{"tasks/s", false}
	percent           = unit{"%", false}
	milliseconds      = unit{"ms", true}
	seconds           = unit{"s", true}
	bytesPerTask      = unit{"bytes", true}
	megabytes         = unit{"MB", true}
	commandsPerSecond = unit{"commands/s", true}
)

// A target bounds Rebound's figure, or with a system named, its ratio to that
// system's figure.
type target struct {
	must, aim   float64 // 0 for none
	system      string
	scenario    string        // where the system's figure comes from, if not this scenario
	longestCall time.Duration // 0 for no bound
}

var scenarios []*scenario

// register adds scenarios. A file calls it as "var _ = register(...)".
func register(added ...*scenario) bool { //nolint:unparam // a declaration needs a value
	scenarios = append(scenarios, added...)
	slices.SortStableFunc(scenarios, func(a, b *scenario) int {
		return cmp.Or(
			cmp.Compare(groupRank(a.group), groupRank(b.group)),
			cmp.Compare(a.group, b.group),
			cmp.Compare(a.rank, b.rank))
	})
	return true
}

// groupRank puts the default groups before all others.
func groupRank(group string) int {
	if group == "main" || group == "slow" {
		return 0
	}
	return 1
}

// choose returns the scenarios that names select, in the order of the tables.
func choose(names []string) ([]*scenario, error) {
	selects := func(name string, s *scenario) bool {
		return name == "all" || name == s.name || name == s.group
	}
	for _, name := range names {
		if !slices.ContainsFunc(scenarios, func(s *scenario) bool { return selects(name, s) }) {
			return nil, fmt.Errorf("unknown scenario or group %q (see -list)", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(scenarios), func(s *scenario) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return selects(name, s) })
	}), nil
}

func printList(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "GROUP\tSCENARIO\tMEASURES")
	for _, s := range scenarios {
		fmt.Fprintf(w, "%s\t%s\t%s (%s)\n", s.group, s.name, s.title, s.unit.name)
	}
	return w.Flush()
}
