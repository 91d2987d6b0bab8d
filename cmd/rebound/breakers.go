package main

import (
	"cmp"
	"slices"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

// shownBreakers keeps an outage of thousands of tenants on one screen.
const shownBreakers = 20

// printBreakers writes a table of the breakers that hold the most tasks.
func printBreakers(app *cli.App, breakers []queue.BreakerInfo) error {
	if app.JSON || len(breakers) == 0 {
		return nil
	}
	slices.SortStableFunc(breakers, func(a, b queue.BreakerInfo) int { return cmp.Compare(b.Waiting, a.Waiting) })
	app.Out.Line("")
	table := app.Out.Table("BREAKER", "QUEUE", "KIND", "KEY", "WAITING", "OPENED", "NEXT PROBE", "ERROR")
	for _, b := range breakers[:min(len(breakers), shownBreakers)] {
		if err := table.Row(b, b.State, b.Queue, b.Kind, cmp.Or(b.Key, "-"), b.Waiting, b.OpenedAt, b.ProbeAt, cli.Shorten(b.Error, 60)); err != nil {
			return err
		}
	}
	if err := table.Close(); err != nil || len(breakers) <= shownBreakers {
		return err
	}
	app.Out.Linef("and %d more (--json lists them all)", len(breakers)-shownBreakers)
	return nil
}
