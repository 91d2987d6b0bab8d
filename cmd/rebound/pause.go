package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type queueArgument struct {
	Queues []string `arg:"" name:"queue" sep:"none" help:"The queues."`
}

type (
	pauseCommand  struct{ queueArgument }
	resumeCommand struct{ queueArgument }
)

func (c *pauseCommand) Run(ctx context.Context, app *cli.App) error {
	return c.set(ctx, app, (*queue.Client).Pause, "paused")
}

func (c *resumeCommand) Run(ctx context.Context, app *cli.App) error {
	return c.set(ctx, app, (*queue.Client).Resume, "resumed")
}

// set refuses a queue that nothing has used: a typo would otherwise report success
// while the real queue runs on.
func (a *queueArgument) set(ctx context.Context, app *cli.App, set func(*queue.Client, context.Context, string) error, done string) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	known, err := q.Queues(ctx)
	if err != nil {
		return err
	}
	for _, name := range a.Queues {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no producer or worker has used a queue named %q (there are %q)", name, known)
		}
	}
	for _, name := range a.Queues {
		if err := set(q, ctx, name); err != nil {
			return err
		}
		if err := app.Out.Print(map[string]any{"queue": name, "paused": done == "paused"}, "%s %s", done, name); err != nil {
			return err
		}
	}
	return nil
}
