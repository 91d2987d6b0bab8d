package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/queue"
)

type limitCommand struct {
	Queue  string     `arg:"" help:"The queue."`
	Limits cli.Limits `embed:""`
	Clear  bool       `help:"Lift every limit that is not given."`
}

// Run changes the limits that are given, and prints them all.
func (c *limitCommand) Run(ctx context.Context, app *cli.App) error {
	if err := cmp.Or(spec.CheckName("queue name", c.Queue), c.Limits.Over(queue.Limits{}).Validate()); err != nil {
		return cli.Usagef("%w", err)
	}
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	known, err := q.Queues(ctx)
	if err != nil {
		return err
	}
	// A limit may have to be there before the first task is, so this is no error.
	if !slices.Contains(known, c.Queue) {
		cli.Notef("no producer or worker has used a queue named %q yet", c.Queue)
	}
	var limits queue.Limits
	err = q.UpdateLimits(ctx, c.Queue, func(stored *queue.Limits) {
		if !c.Clear {
			limits = *stored
		}
		limits = c.Limits.Over(limits)
		*stored = limits
	})
	if err != nil {
		return err
	}
	return app.Out.Print(struct {
		Queue  string       `json:"queue"`
		Limits queue.Limits `json:"limits"`
	}{c.Queue, limits}, "limits of %s: %s", c.Queue, limits)
}
