package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type statsCommand struct {
	Queues []string `name:"queue" sep:"none" placeholder:"NAME" help:"Only this queue; repeat for more."`
}

// Run prints a row for each queue.
func (c *statsCommand) Run(ctx context.Context, app *cli.App) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	all, err := q.Stats(ctx, c.Queues...)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		cli.Notef("no queue has had a task or a worker yet")
	}
	table := app.Out.Table("QUEUE", "READY", "RUNNING", "SCHEDULED", "RETRYING", "WAITING", "DEAD", "SUCCEEDED", "OLDEST READY", "CONTROLS")
	for _, s := range all {
		oldest := "-"
		if s.Ready > 0 {
			oldest = s.OldestReady.Round(time.Second).String()
		}
		if err := table.Row(s, s.Queue, s.Ready, s.Running, s.Scheduled, s.Retrying, s.Waiting, s.Dead, s.Totals.Succeeded, oldest, controls(s)); err != nil {
			return err
		}
	}
	return table.Close()
}

// controls names what holds a queue back.
func controls(s queue.Stats) string {
	var all []string
	if s.Paused {
		all = append(all, "paused")
	}
	return cmp.Or(strings.Join(all, ", "), "-")
}
