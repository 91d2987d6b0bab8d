package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type selection struct{ cli.Selection }

func (s *selection) with(ctx context.Context, app *cli.App, use func(*dlq.Client, queue.Filter) error) error {
	return s.Filter.With(ctx, app, s.IDs, func(q *queue.Client, f queue.Filter) error { return use(dlq.New(q), f) })
}

func closeTable(app *cli.App, table *cli.Table) error {
	if table.Rows() == 0 && !app.JSON {
		cli.Notef("no dead task matches")
	}
	return table.Close()
}

type listCommand struct {
	selection
	cli.RowLimit
}

func (c *listCommand) Run(ctx context.Context, app *cli.App) error {
	return c.with(ctx, app, func(d *dlq.Client, f queue.Filter) error {
		table := app.Out.Table("ID", "QUEUE", "KIND", "DIED", "REASON", "CAUSE", "ERROR")
		for t, err := range d.Tasks(ctx, f) {
			if err == nil && c.Reached(app, table) {
				break
			}
			if err == nil {
				err = table.Row(t, t.ID, t.Queue, t.Kind, t.DiedAt, t.Reason, t.Cause, cli.Shorten(t.Error, cli.ErrorWidth))
			}
			if err != nil {
				return errors.Join(err, table.Close())
			}
		}
		return closeTable(app, table)
	})
}

type summaryCommand struct {
	selection
	cli.RowLimit
	By string `enum:"cause,key" default:"cause" placeholder:"cause|key" help:"With key, keep each key's tasks apart too."`
}

func (c *summaryCommand) Run(ctx context.Context, app *cli.App) error {
	return c.with(ctx, app, func(d *dlq.Client, f queue.Filter) error {
		summarize, header := d.Summary, []string{"COUNT", "KIND", "CAUSE", "FIRST SEEN", "LAST SEEN", "EXAMPLE", "ERROR"}
		if c.By == "key" {
			summarize, header = d.SummaryByKey, slices.Insert(header, 1, "KEY")
		}
		groups, err := summarize(ctx, f)
		if err != nil {
			return err
		}
		table := app.Out.Table(header...)
		for _, g := range groups {
			if c.Reached(app, table) {
				break
			}
			cells := []any{g.Count, g.Kind, cmp.Or(g.Cause, "-"), g.FirstSeen, g.LastSeen, g.Example.ID, cli.Shorten(g.Error, cli.ErrorWidth)}
			if c.By == "key" {
				cells = slices.Insert(cells, 1, any(cmp.Or(g.Key, "-")))
			}
			if err := table.Row(g, cells...); err != nil {
				return err
			}
		}
		return closeTable(app, table)
	})
}

type showCommand struct {
	ID    string `arg:"" help:"The task's id."`
	Queue string `placeholder:"NAME" help:"Its queue, if the id is dead in several."`
}

func (c *showCommand) Run(ctx context.Context, app *cli.App) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	task, err := dlq.New(q).Lookup(ctx, c.Queue, c.ID)
	if err != nil {
		return err
	}
	return app.Out.Task(task)
}
