package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

// change is what the commands that change dead tasks share.
type change struct {
	selection
	All    bool         `help:"Take every dead task, where no id or filter is given."`
	DryRun bool         `help:"Count the tasks and change nothing."`
	Limit  cli.Positive `placeholder:"N" help:"Take at most N tasks, oldest first in each queue."`
	Yes    bool         `short:"y" help:"Do not ask."`
}

// verb is a change's name in the forms that messages need.
type verb struct{ plain, past string }

// run selects the tasks, asks if ask is set, shows progress, and reports.
func (c *change) run(ctx context.Context, app *cli.App, v verb, ask bool, do func(*queue.Client, queue.Filter, dlq.Options) (dlq.Result, error)) error {
	if err := c.CheckDeliberate(v.plain, c.All); err != nil {
		return err
	}
	return c.Filter.With(ctx, app, c.IDs, func(q *queue.Client, f queue.Filter) error {
		f.All = c.All
		var bar *cli.Progress
		total := 0
		o := dlq.Options{DryRun: c.DryRun, Limit: int(c.Limit)}
		o.Progress = func(done int) {
			if bar == nil {
				bar = new(cli.NewProgress(v.plain, int64(total)))
			}
			bar.Set(int64(done))
		}
		if ask = ask && !c.Yes; ask || cli.Watched() {
			// Someone is watching, so the count is worth a pass of its own.
			o.Confirm = func(n int) error {
				if total = n; !ask {
					return nil
				}
				return cli.ConfirmChange(ctx, v.plain, cli.Count(n, "dead task"))
			}
		}
		result, err := do(q, f, o)
		if bar != nil {
			bar.Close()
		}
		if err == nil && len(c.IDs) > 0 && result.Skipped > 0 {
			err = fmt.Errorf("not every task that was named was %s", v.past)
		}
		return report(app, v, c.DryRun, result, err)
	})
}

// report says what was done and what was skipped, and passes failure on.
func report(app *cli.App, v verb, dryRun bool, result dlq.Result, failure error) error {
	if errors.Is(failure, context.Canceled) {
		failure = errors.New("interrupted; run it again to take the rest")
	} else if failure != nil && result.Done+result.Skipped == 0 {
		return failure
	}
	if app.JSON {
		return cmp.Or(failure, app.Out.Object(map[string]any{
			v.past: result.Done, "skipped": result.Skipped, "skips": append([]dlq.Skip{}, result.Skips...), "dry_run": dryRun,
		}))
	}
	if dryRun {
		app.Out.Linef("would %s %s, and skip %d", v.plain, cli.Count(result.Done, "task"), result.Skipped)
	} else {
		app.Out.Linef("%s %s, skipped %d", v.past, cli.Count(result.Done, "task"), result.Skipped)
	}
	for _, s := range result.Skips {
		ids := s.IDs[:min(len(s.IDs), 3)]
		if s.Count > len(ids) {
			ids = append(ids, "…")
		}
		app.Out.Linef("  %d: %s (%s)", s.Count, s.Why, strings.Join(ids, ", "))
	}
	return failure
}

// bulk reports whether a person should first see how many tasks the filter takes.
func (c *change) bulk() bool { return len(c.IDs) == 0 && cli.Interactive() }

type replayCommand struct {
	change
	Rate          cli.Rate     `placeholder:"N/s" help:"Replay no faster than this, as in 100/s or 500/m."`
	ToQueue       string       `placeholder:"NAME" help:"Run the tasks in this queue in place of their own."`
	Canary        cli.Positive `placeholder:"N" help:"Replay N tasks first, and go on only if they all succeed."`
	CanaryTimeout cli.Duration `default:"5m" placeholder:"TIME" help:"How long to wait for them (${default})."`
}

func (c *replayCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, verb{"replay", "replayed"}, c.bulk(), func(q *queue.Client, f queue.Filter, o dlq.Options) (dlq.Result, error) {
		options := dlq.ReplayOptions{Options: o, ToQueue: c.ToQueue, Canary: int(c.Canary), CanaryTimeout: c.CanaryTimeout.Duration}
		if c.Rate.Count > 0 {
			options.Rate = float64(c.Rate.Count) / c.Rate.Per.Seconds()
		}
		if c.ToQueue != "" {
			if err := cli.NoteUnknownQueues(ctx, q, c.ToQueue); err != nil {
				return dlq.Result{}, err
			}
		}
		return dlq.New(q).Replay(ctx, f, options)
	})
}

type purgeCommand struct{ change }

func (c *purgeCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, verb{"purge", "purged"}, true, func(q *queue.Client, f queue.Filter, o dlq.Options) (dlq.Result, error) {
		return dlq.New(q).Purge(ctx, f, o)
	})
}
