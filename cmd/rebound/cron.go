package main

import (
	"context"
	"strings"

	"github.com/reboundq/rebound/internal/cli"
)

type cronCommand struct {
	Queues []string `name:"queue" sep:"none" placeholder:"NAME" help:"Only this queue; repeat for more."`
}

// Run prints a row for each schedule.
func (c *cronCommand) Run(ctx context.Context, app *cli.App) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	all, err := q.Schedules(ctx, c.Queues...)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		cli.Notef("no worker has declared a schedule")
	}
	table := app.Out.Table("NAME", "QUEUE", "KIND", "SCHEDULE", "ZONE", "LAST", "NEXT")
	for _, s := range all {
		next := []string{"none: no running worker declares it"}
		if s.Active {
			next = nil
		}
		for _, at := range s.Next {
			next = append(next, cli.Stamp(at))
		}
		if err := table.Row(s, s.Name, s.Queue, s.Kind, s.Expression, s.Zone, s.Last, strings.Join(next, ", ")); err != nil {
			return err
		}
	}
	return table.Close()
}
