package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// printReport writes two tables for each group: figures against targets, and
// what the figures cost.
func printReport(w io.Writer, cells []*cell, opts options) {
	fmt.Fprintf(w, "\nMedians of %d runs at size %g; %d cores, %s/%s, %s, %s.\n",
		opts.runs, opts.size, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), serverVersion())
	for rest := cells; len(rest) > 0; {
		group := rest[0].scenario.group
		end := slices.IndexFunc(rest, func(c *cell) bool { return c.scenario.group != group })
		if end < 0 {
			end = len(rest)
		}
		fmt.Fprintf(w, "\n### %s\n", group)
		printFigures(w, rest[:end], cells)
		printCosts(w, rest[:end])
		rest = rest[end:]
	}
}

func printFigures(w io.Writer, group, all []*cell) {
	printHeader(w, slices.Concat([]string{"scenario"}, allSystems, []string{"ratio", "must reach", "aim", "holds"})...)
	for i, c := range group {
		s := c.scenario
		if i > 0 && group[i-1].scenario == s {
			continue
		}
		row := []string{s.title + " (" + s.unit.name + ")"}
		for _, system := range allSystems {
			row = append(row, find(all, s.name, system).text())
		}
		ratio, holds := judge(s, all)
		printRow(w, append(row, ratio, s.bound(s.target.must), s.bound(s.target.aim), holds)...)
	}
}

func printCosts(w io.Writer, group []*cell) {
	printHeader(w, "scenario", "system", "tasks", "range", "Redis CPU/task", "process CPU/task", "longest call", "note")
	for _, c := range group {
		if !c.measured() {
			continue
		}
		var redisCPU, processCPU, longest string
		first := c.results[0]
		if first.elapsed > 0 {
			perTask := func(of func(result) float64) string {
				return figure(c.median(of)/float64(first.n)/float64(time.Microsecond)) + " µs"
			}
			redisCPU = perTask(func(r result) float64 { return float64(r.redisCPU) })
			processCPU = perTask(func(r result) float64 { return float64(r.processCPU) })
			longest = "< " + slowCall.String()
			if d := c.median(longestCall); d >= float64(slowCall) {
				longest = figure(d/float64(time.Millisecond)) + " ms"
			}
		}
		values := c.sorted(value)
		printRow(w, c.scenario.name, c.system, strconv.Itoa(first.n), figure(values[0])+" to "+figure(values[len(values)-1]),
			redisCPU, processCPU, longest, strings.TrimSpace(first.note+" "+c.breach()))
	}
}

// judge returns Rebound's ratio to the target's baseline and whether the
// target holds. Either is empty if what it needs was not measured.
func judge(s *scenario, cells []*cell) (ratio, holds string) {
	ours, goal := find(cells, s.name, rebound), s.target
	if !ours.measured() {
		return "", ""
	}
	got := ours.median(value)
	if goal.system != "" {
		base := find(cells, cmp.Or(goal.scenario, s.name), goal.system)
		if !base.measured() {
			return "", ""
		}
		got /= base.median(value)
		ratio = s.bound(got)
	}
	reaches := func(bound float64) bool {
		if s.unit.lowerIsBetter {
			return got <= bound
		}
		return got >= bound
	}
	switch {
	case goal.must == 0:
		return ratio, ""
	case !reaches(goal.must):
		return ratio, "**no**"
	case ours.breach() != "":
		return ratio, "**no**: " + ours.breach()
	case goal.longestCall > 0 && ours.median(longestCall) > float64(goal.longestCall):
		return ratio, "**no**: a call over " + goal.longestCall.String()
	case goal.aim > 0 && reaches(goal.aim):
		return ratio, "yes, and the aim"
	}
	return ratio, "yes"
}

// bound words a figure in the terms of the scenario's target.
func (s *scenario) bound(v float64) string {
	switch {
	case v == 0:
		return ""
	case s.target.system == "":
		return figure(v) + " " + s.unit.name
	}
	return strings.TrimSpace(figure(v) + "× " + s.target.system + " " + s.target.scenario)
}

func find(cells []*cell, scenario, system string) *cell {
	for _, c := range cells {
		if c.scenario.name == scenario && c.system == system {
			return c
		}
	}
	return nil
}

func (c *cell) text() string {
	switch {
	case c.measured():
		return figure(c.median(value))
	case c != nil && c.err != nil:
		return "**failed**"
	}
	return ""
}

// breach returns the first breach of any run: a promise is not a median.
func (c *cell) breach() string {
	for _, r := range c.results {
		if r.breach != "" {
			return r.breach
		}
	}
	return ""
}

// figure prints three significant digits.
func figure(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	suffix := ""
	if math.Abs(rounded) >= 10_000 {
		rounded, suffix = rounded/1000, "k"
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64) + suffix
}

func printHeader(w io.Writer, columns ...string) {
	fmt.Fprintln(w)
	printRow(w, columns...)
	fmt.Fprintln(w, strings.Repeat("|---", len(columns))+"|")
}

func printRow(w io.Writer, columns ...string) {
	fmt.Fprintln(w, "| "+strings.Join(columns, " | ")+" |")
}
