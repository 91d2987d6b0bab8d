package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type doctorCommand struct{}

// Run prints every finding, and fails only for what is broken.
func (*doctorCommand) Run(ctx context.Context, app *cli.App) error {
	q, err := app.Open(ctx, queue.AllowEviction()) // eviction is a finding, not a reason to stop looking
	if err != nil {
		return err
	}
	defer q.Close()
	findings, err := q.Doctor(ctx)
	if err != nil {
		return err
	}
	broken := 0
	table := app.Out.Table("STATUS", "QUEUE", "FINDING")
	for _, finding := range findings {
		if finding.Severity == queue.Broken {
			broken++
		}
		if err := table.Row(finding, finding.Severity, cmp.Or(finding.Queue, "-"), finding.Message); err != nil {
			return err
		}
	}
	if err := table.Close(); err != nil || broken == 0 {
		return err
	}
	return fmt.Errorf("found %s", cli.Count(broken, "fault"))
}
