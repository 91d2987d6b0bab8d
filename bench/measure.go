package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

// A cell is one scenario on one system, with the results of its runs.
type cell struct {
	scenario *scenario
	system   string
	results  []result
	err      error // of any run; a cell with an error shows no figure
}

// plan lists the cells of the chosen scenarios, and those of other scenarios
// that their targets compare against.
func plan(chosen []*scenario, systems []string) []*cell {
	var cells []*cell
	for _, s := range scenarios {
		for _, system := range allSystems {
			wanted := slices.ContainsFunc(chosen, func(c *scenario) bool {
				return c == s || c.target.scenario == s.name && c.target.system == system
			})
			if wanted && s.tasks[system] > 0 && slices.Contains(systems, system) {
				cells = append(cells, &cell{scenario: s, system: system})
			}
		}
	}
	return cells
}

// measure fills the cells. Each pass runs every cell once, so that a machine
// whose speed drifts treats all systems alike.
func measure(ctx context.Context, cells []*cell, opts options) error {
	var (
		mu   sync.Mutex
		errs []error
	)
	run := func(c *cell) {
		if ctx.Err() != nil {
			return
		}
		began := time.Now()
		r, err := runTrial(ctx, c.scenario, c.system, opts)
		mu.Lock()
		defer mu.Unlock()
		label := c.scenario.name + " on " + c.system
		if err != nil {
			c.err = fmt.Errorf("%s: %w", label, err)
			errs = append(errs, c.err)
			fmt.Fprintln(os.Stderr, c.err)
			return
		}
		c.results = append(c.results, r)
		fmt.Fprintf(os.Stderr, "%-34s %9s %-10s (%.1f s)\n", label, figure(r.value), c.scenario.unit.name, time.Since(began).Seconds())
	}

	for range opts.runs {
		for _, c := range cells {
			if !c.scenario.waits && c.err == nil {
				run(c)
			}
		}
	}
	var wg sync.WaitGroup
	for _, c := range cells {
		if c.scenario.waits {
			for range opts.runs {
				wg.Go(func() { run(c) })
			}
		}
	}
	wg.Wait()
	return errors.Join(append(errs, ctx.Err())...)
}

func (c *cell) measured() bool { return c != nil && c.err == nil && len(c.results) > 0 }

// sorted returns one figure of every run, in rising order.
func (c *cell) sorted(of func(result) float64) []float64 {
	values := make([]float64, len(c.results))
	for i, r := range c.results {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values
}

func (c *cell) median(of func(result) float64) float64 {
	v := c.sorted(of)
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2
}

func value(r result) float64       { return r.value }
func longestCall(r result) float64 { return float64(r.longestCall) }
