package main

import (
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
