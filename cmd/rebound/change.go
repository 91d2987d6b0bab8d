package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type runNowCommand struct {
	liveChange
	States []queue.State `name:"state" enum:"retrying,scheduled" placeholder:"STATE" help:"Only this state: ${enum}."`
}

func (c *runNowCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, c.States, action{
		verb: "run now", field: "moved", format: "made %s due now", dryFormat: "would make %s due now",
		states: []queue.State{queue.Retrying, queue.Scheduled},
		apply:  (*queue.Client).RunNow, applyTo: (*queue.Selection).RunNow,
	})
}

type cancelCommand struct {
	liveChange
	States []queue.State `name:"state" enum:"running,ready,retrying,scheduled,waiting" placeholder:"STATE" help:"Only this state: ${enum}."`
}

func (c *cancelCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, c.States, action{
		verb: "cancel", field: "cancelled", format: "cancelled %s", dryFormat: "would cancel %s",
		states: liveStates, apply: (*queue.Client).Cancel, applyTo: (*queue.Selection).Cancel,
	})
}

// liveChange is what the commands that change live tasks share.
type liveChange struct {
	cli.Selection
	All    bool `help:"Take every task, where no id or filter is given."`
	DryRun bool `help:"Count the tasks and change nothing."`
	Yes    bool `short:"y" help:"Do not ask."`
}

// action is one such change. field and the formats are for printing its count.
type action struct {
	verb, field, format, dryFormat string
	states                         []queue.State // all that it reaches
	apply                          func(*queue.Client, context.Context, queue.Filter, ...queue.State) (int, error)
	applyTo                        func(*queue.Selection, context.Context) (int, error)
}

// run applies a change and prints how many tasks it took, after a failure too.
func (c *liveChange) run(ctx context.Context, app *cli.App, states []queue.State, a action) error {
	if len(states) > 0 {
		c.All, a.states = true, slices.Compact(slices.Sorted(slices.Values(states)))
	}
	if err := c.CheckDeliberate(a.verb, c.All); err != nil {
		return err
	}
	if c.DryRun {
		a.format = a.dryFormat
	}
	return c.Filter.With(ctx, app, c.IDs, func(q *queue.Client, f queue.Filter) error {
		f.All = c.All
		n, err := c.take(ctx, q, f, states, a)
		if err != nil && n == 0 {
			return err
		}
		if err == nil && n < len(c.IDs) {
			err = errors.New("not every task that was named is in a state for that (see rebound task ID)")
		}
		return cmp.Or(err, app.Out.Print(map[string]any{a.field: n, "dry_run": c.DryRun}, a.format, cli.Count(n, "task")))
	})
}

// take makes the change. Where it asks first, since neither change can be undone,
// it takes just the tasks that it counted.
func (c *liveChange) take(ctx context.Context, q *queue.Client, f queue.Filter, states []queue.State, a action) (int, error) {
	if !c.DryRun && (len(c.IDs) > 0 || c.Yes) {
		return a.apply(q, ctx, f, states...)
	}
	selected, err := q.Select(ctx, f, a.states...)
	if err != nil {
		return 0, err
	}
	if c.DryRun {
		return selected.Len(), nil
	}
	if err := cli.ConfirmChange(ctx, a.verb, cli.Count(selected.Len(), "live task")); err != nil {
		return 0, err
	}
	return a.applyTo(selected, ctx)
}
