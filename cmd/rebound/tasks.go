package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

var liveStates = []queue.State{queue.Running, queue.Ready, queue.Retrying, queue.Scheduled, queue.Waiting}

type tasksCommand struct {
	States []queue.State `name:"state" enum:"running,ready,retrying,scheduled,waiting,dead" placeholder:"STATE" help:"Only this state (else all but dead): ${enum}."`
	cli.Selection
	cli.RowLimit
}

// Run prints a row for each task.
func (c *tasksCommand) Run(ctx context.Context, app *cli.App) error {
	if len(c.States) == 0 {
		c.States = liveStates
	}
	return c.Filter.With(ctx, app, c.IDs, func(q *queue.Client, f queue.Filter) error {
		table := app.Out.Table("ID", "QUEUE", "KIND", "STATE", "ENQUEUED", "DUE", "RETRIES", "ERROR")
		for _, state := range c.States {
			for t, err := range q.Tasks(ctx, state, f) {
				if err == nil && c.Reached(app, table) {
					return table.Close()
				}
				if err == nil {
					err = table.Row(t, t.ID, t.Queue, t.Kind, t.State, t.EnqueuedAt, t.DueAt, t.RetryCount, cli.Shorten(t.Error, cli.ErrorWidth))
				}
				if err != nil {
					return errors.Join(err, table.Close())
				}
			}
		}
		if table.Rows() == 0 && !app.JSON {
			cli.Notef("no task matches")
		}
		return table.Close()
	})
}

// liveChange is what the commands that change live tasks share.
type liveChange struct {
	cli.Selection
	All bool `help:"Take every task, where no id or filter is given."`
}

// run applies a change and prints how many tasks it took, after a failure too.
func (c *liveChange) run(ctx context.Context, app *cli.App, verb, field, format string, apply func(*queue.Client, queue.Filter) (int, error)) error {
	if err := c.CheckDeliberate(verb, c.All); err != nil {
		return err
	}
	return c.Filter.With(ctx, app, c.IDs, func(q *queue.Client, f queue.Filter) error {
		f.All = c.All
		n, err := apply(q, f)
		if err != nil && n == 0 {
			return err
		}
		if err == nil && n < len(c.IDs) {
			err = errors.New("not every task that was named is in a state for that (see rebound task ID)")
		}
		return cmp.Or(err, app.Out.Print(map[string]int{field: n}, format, cli.Count(n, "task")))
	})
}

type runNowCommand struct{ liveChange }

func (c *runNowCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, "run now", "moved", "made %s due now", func(q *queue.Client, f queue.Filter) (int, error) {
		return q.RunNow(ctx, f)
	})
}

type cancelCommand struct {
	liveChange
	States []queue.State `name:"state" enum:"running,ready,retrying,scheduled,waiting" placeholder:"STATE" help:"Only this state: ${enum}."`
	Yes    bool          `short:"y" help:"Do not ask."`
}

func (c *cancelCommand) Run(ctx context.Context, app *cli.App) error {
	c.All = c.All || len(c.States) > 0
	return c.run(ctx, app, "cancel", "cancelled", "cancelled %s", func(q *queue.Client, f queue.Filter) (int, error) {
		if len(c.IDs) == 0 && !c.Yes {
			if err := c.confirm(ctx, q, f); err != nil {
				return 0, err
			}
		}
		return q.Cancel(ctx, f, c.States...)
	})
}

// confirm shows the count and asks, since a cancelled task is gone for good.
func (c *cancelCommand) confirm(ctx context.Context, q *queue.Client, f queue.Filter) error {
	states, n := c.States, 0
	if len(states) == 0 {
		states = liveStates
	}
	for _, state := range states {
		for _, err := range q.Tasks(ctx, state, f) {
			if n++; err != nil {
				return err
			}
		}
	}
	return cli.ConfirmChange(ctx, "cancel", cli.Count(n, "live task"))
}
