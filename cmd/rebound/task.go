package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type taskCommand struct {
	ID    string `arg:"" name:"id" help:"Id of the task."`
	Queue string `placeholder:"NAME" help:"Look only in this queue."`
}

// Run prints the task, in whatever state it is.
func (c *taskCommand) Run(ctx context.Context, app *cli.App) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	info, err := q.Lookup(ctx, c.Queue, c.ID)
	switch {
	case errors.Is(err, queue.ErrNotFound):
		return fmt.Errorf("%w (a task that has succeeded is deleted, unless it was enqueued with --keep)", err)
	case errors.Is(err, queue.ErrAmbiguous):
		return cli.Usagef("%w; choose with --queue", err)
	case err != nil:
		return err
	}
	return app.Out.Task(info)
}
