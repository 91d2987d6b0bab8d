package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/jsonl"
	"github.com/reboundq/rebound/queue"
)

type exportCommand struct{ selection }

func (c *exportCommand) Run(ctx context.Context, app *cli.App) error {
	return c.with(ctx, app, func(d *dlq.Client, f queue.Filter) error {
		n, err := d.Export(ctx, f, cli.RawOutput())
		if err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		cli.Notef("exported %s", cli.Count(n, "task"))
		return nil
	})
}

type importCommand struct {
	File string `arg:"" help:"What dlq export wrote, or - for standard input."`
}

func (c *importCommand) Run(ctx context.Context, app *cli.App) error {
	file, err := cli.OpenInput(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	result, err := dlq.New(q).Import(ctx, file)
	if bad, ok := errors.AsType[*jsonl.LineError](err); ok {
		err = fmt.Errorf("%w\nnothing from line %d on was imported: mend it and import the whole file again", err, bad.Line)
	}
	return report(app, verb{"import", "imported"}, false, result, err)
}
