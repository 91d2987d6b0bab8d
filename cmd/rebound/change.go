package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type runNowCommand struct {
	liveChange
	States []queue.State `name:"state" enum:"retrying,scheduled" placeholder:"STATE" help:"Only this state: ${enum}."`
}

func (c *runNowCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, c.States, action{
		verb: "run now", field: "moved", format: "made %s due now",
		states: []queue.State{queue.Retrying, queue.Scheduled}, apply: (*queue.Client).RunNow,
	})
}

type cancelCommand struct {
	liveChange
	States []queue.State `name:"state" enum:"running,ready,retrying,scheduled,waiting" placeholder:"STATE" help:"Only this state: ${enum}."`
}

func (c *cancelCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, c.States, action{
		verb: "cancel", field: "cancelled", format: "cancelled %s",
		states: liveStates, apply: (*queue.Client).Cancel,
	})
}

// liveChange is what the commands that change live tasks share.
type liveChange struct {
	cli.Selection
	All bool `help:"Take every task, where no id or filter is given."`
	Yes bool `short:"y" help:"Do not ask."`
}

// action is one such change. field and format are for printing its count.
type action struct {
	verb, field, format string
	states              []queue.State // all that it reaches
	apply               func(*queue.Client, context.Context, queue.Filter, ...queue.State) (int, error)
}

// run applies a change and prints how many tasks it took, after a failure too.
func (c *liveChange) run(ctx context.Context, app *cli.App, states []queue.State, a action) error {
	if len(states) > 0 {
		c.All, a.states = true, states
	}
	if err := c.CheckDeliberate(a.verb, c.All); err != nil {
		return err
	}
	return c.Filter.With(ctx, app, c.IDs, func(q *queue.Client, f queue.Filter) error {
		f.All = c.All
		if len(c.IDs) == 0 && !c.Yes {
			if err := a.confirm(ctx, q, f); err != nil {
				return err
			}
		}
		n, err := a.apply(q, ctx, f, states...)
		if err != nil && n == 0 {
			return err
		}
		if err == nil && n < len(c.IDs) {
			err = errors.New("not every task that was named is in a state for that (see rebound task ID)")
		}
		return cmp.Or(err, app.Out.Print(map[string]int{a.field: n}, a.format, cli.Count(n, "task")))
	})
}

// confirm shows the count and asks, since neither change can be undone.
func (a action) confirm(ctx context.Context, q *queue.Client, f queue.Filter) error {
	n := 0
	for _, state := range a.states {
		for _, err := range q.Tasks(ctx, state, f) {
			if n++; err != nil {
				return err
			}
		}
	}
	return cli.ConfirmChange(ctx, a.verb, cli.Count(n, "live task"))
}
