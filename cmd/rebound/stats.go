package main

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type statsCommand struct {
	Queues []string `name:"queue" sep:"none" placeholder:"NAME" help:"Only this queue; repeat for more."`
}

// queueRow is all that the command says of one queue.
type queueRow struct {
	queue.Stats
	Breakers []queue.BreakerInfo
}

// MarshalJSONTo writes the breakers as one more field of the stats.
func (r queueRow) MarshalJSONTo(out *jsontext.Encoder) error {
	stats, err := json.Marshal(r.Stats)
	if err != nil {
		return err
	}
	return json.MarshalEncode(out, struct {
		Stats    jsontext.Value      `json:",embed"`
		Breakers []queue.BreakerInfo `json:"breakers,omitempty"`
	}{stats, r.Breakers})
}

// Run prints a row for each queue, and then the breakers that are not closed.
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
	var breakers []queue.BreakerInfo
	for _, stats := range all {
		s := queueRow{Stats: stats}
		if s.Breakers, err = q.Breakers(ctx, s.Queue); err != nil {
			return err
		}
		breakers = append(breakers, s.Breakers...)
		oldest := "-"
		if s.Ready > 0 {
			oldest = s.OldestReady.Round(time.Second).String()
		}
		if err := table.Row(s, s.Queue, s.Ready, s.Running, s.Scheduled, s.Retrying, s.Waiting, s.Dead, s.Totals.Succeeded, oldest, controls(s)); err != nil {
			return err
		}
	}
	if err := table.Close(); err != nil {
		return err
	}
	return printBreakers(app, breakers)
}

// controls names what holds a queue back.
func controls(s queueRow) string {
	var all []string
	if s.Paused {
		all = append(all, "paused")
	}
	if s.Limits != (queue.Limits{}) {
		all = append(all, s.Limits.String())
	}
	if n := len(s.Breakers); n > 0 {
		all = append(all, cli.Count(n, "breaker"))
	}
	return cmp.Or(strings.Join(all, ", "), "-")
}
