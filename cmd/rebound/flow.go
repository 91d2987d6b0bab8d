package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type flowCommand struct {
	List    flowListCommand    `cmd:"" help:"List flows, the live ones first."`
	Show    flowShowCommand    `cmd:"" help:"Show one flow and its steps."`
	Approve flowApproveCommand `cmd:"" help:"Answer an approval with yes."`
	Reject  flowRejectCommand  `cmd:"" help:"Answer an approval with no."`
	Cancel  flowCancelCommand  `cmd:"" help:"End a flow and cancel its live tasks."`
}

type flowListCommand struct {
	Queue string      `placeholder:"NAME" help:"Only flows whose first task is in this queue."`
	Name  string      `placeholder:"NAME" help:"Only flows with this name."`
	State *flow.State `enum:"running,asking,blocked,done,failed,rejected,cancelled" placeholder:"STATE" help:"Only this state: ${enum}."`
	cli.RowLimit
}

// Run prints a row for each flow.
func (c *flowListCommand) Run(ctx context.Context, app *cli.App) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	filter := flow.Filter{Queue: c.Queue, Name: c.Name, State: *cmp.Or(c.State, new(flow.State))}
	table := app.Out.Table("ID", "NAME", "QUEUE", "STATE", "STEPS", "STARTED", "ENDED")
	for f, err := range flow.List(ctx, q, filter) {
		if err == nil && c.Reached(app, table) {
			break
		}
		if err == nil {
			err = table.Row(f, f.ID, f.Name, f.Queue, flowState(f), fmt.Sprintf("%d/%d", f.Finished, f.Total), f.StartedAt, f.EndedAt)
		}
		if err != nil {
			return errors.Join(err, table.Close())
		}
	}
	if table.Rows() == 0 && !app.JSON {
		cli.Notef("no flow matches")
	}
	return table.Close()
}

// flowState names the state, and an open approval that the state hides.
func flowState(f flow.Summary) string {
	if f.State == flow.Blocked && f.OpenApprovals > 0 {
		return "blocked, asking"
	}
	return string(f.State)
}

// oneFlow is what the commands on one flow share.
type oneFlow struct {
	ID    string `arg:"" name:"id" help:"Id of the flow."`
	Queue string `placeholder:"NAME" help:"Look only in this queue."`
}

func (c *oneFlow) with(ctx context.Context, app *cli.App, do func(*flow.Flow) error) error {
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	var queues []string
	if c.Queue != "" {
		queues = append(queues, c.Queue)
	}
	f, err := flow.Find(ctx, q, c.ID, queues...)
	if errors.Is(err, queue.ErrAmbiguous) {
		return cli.Usagef("%w; choose with --queue", err)
	}
	if err != nil {
		return err
	}
	return do(f)
}

type flowShowCommand struct{ oneFlow }

// Run prints the flow, and a row for each step.
func (c *flowShowCommand) Run(ctx context.Context, app *cli.App) error {
	return c.with(ctx, app, func(f *flow.Flow) error {
		info, err := f.Show(ctx)
		if err != nil {
			return err
		}
		if app.JSON {
			return app.Out.Object(info)
		}
		app.Out.Linef("Flow %s (%s) in queue %s, started %s", info.ID, info.Name, info.Queue, cli.Stamp(info.StartedAt))
		app.Out.Linef("State: %s, with %d of %s finished", info.State, info.Finished, cli.Count(info.Total, "step"))
		if info.State.Ended() {
			app.Out.Linef("Ended %s, kept until %s: %s", cli.Stamp(info.EndedAt), cli.Stamp(info.ExpiresAt), cmp.Or(info.Reason, "every step is done or skipped"))
		}
		app.Out.Line("")
		table := app.Out.Table("STEP", "STATE", "AFTER", "KIND", "TASK", "DETAIL")
		for _, s := range info.Steps {
			if s.Approval {
				s.Kind, s.TaskID = "(approval)", "-"
			}
			if err := table.Row(s, s.Name, s.State, parents(s), s.Kind, s.TaskID, detail(s)); err != nil {
				return err
			}
		}
		return table.Close()
	})
}

func parents(s flow.StepInfo) string {
	names := make([]string, len(s.After))
	for i, edge := range s.After {
		names[i] = strings.TrimSpace(edge.From + " " + edge.Condition)
	}
	return cli.Shorten(cmp.Or(strings.Join(names, ", "), "-"), cli.ErrorWidth)
}

func detail(s flow.StepInfo) string {
	var parts []string
	say := func(known bool, format string, values ...any) {
		if known {
			parts = append(parts, fmt.Sprintf(format, values...))
		}
	}
	say(s.Answer != "", "%s", s.Answer)
	say(s.State == flow.StepAsking && !s.Deadline.IsZero(), "until %s", cli.Stamp(s.Deadline))
	say(s.Children.Total > 0, "children: %d of %d done", s.Children.Done, s.Children.Total)
	say(s.Children.Dead > 0, "%d dead", s.Children.Dead)
	say(s.CycleCount > 1, "cycle %d", s.CycleCount)
	say(s.RetryCount > 0, "retry %d", s.RetryCount)
	say(s.Error != "", "%s", cli.Shorten(s.Error, cli.ErrorWidth))
	say(s.Result != nil, "result %s", cli.Shorten(string(s.Result), cli.ErrorWidth))
	say(s.Result == nil && s.ResultSize > 0, "result of %s", cli.Count(s.ResultSize, "byte"))
	return strings.Join(parts, ", ")
}

// flowChange is the line that --json prints for a change.
type flowChange struct {
	ID     string `json:"id"`
	Step   string `json:"step,omitzero"`
	Change string `json:"change"`
}

type flowCancelCommand struct{ oneFlow }

// Run cancels the flow.
func (c *flowCancelCommand) Run(ctx context.Context, app *cli.App) error {
	return c.with(ctx, app, func(f *flow.Flow) error {
		if err := f.Cancel(ctx); err != nil {
			return err
		}
		return app.Out.Print(flowChange{ID: f.ID, Change: "cancelled"}, "cancelled flow %s", f.ID)
	})
}

// flowAnswer is what approve and reject share.
type flowAnswer struct {
	oneFlow
	Step string `arg:"" optional:"" help:"Name of the approval, if the flow has several."`
	Data string `placeholder:"JSON" help:"Data for the steps that follow."`
}

func (c *flowAnswer) run(ctx context.Context, app *cli.App, change string, answer func(*flow.Flow, context.Context, string, any) error) error {
	var data any
	if c.Data != "" {
		if data = json.RawMessage(c.Data); !json.Valid([]byte(c.Data)) || !utf8.ValidString(c.Data) {
			return cli.Usagef(`--data is not JSON (quote text, as in '"ok"')`)
		}
	}
	return c.with(ctx, app, func(f *flow.Flow) (err error) {
		if c.Step == "" {
			c.Step, err = onlyApproval(ctx, f)
		}
		if err == nil {
			err = answer(f, ctx, c.Step, data)
		}
		if err != nil {
			return err
		}
		return app.Out.Print(flowChange{f.ID, c.Step, change}, "%s %s of flow %s", change, c.Step, f.ID)
	})
}

// onlyApproval does not guess among several, or a repeated command would answer
// the next one.
func onlyApproval(ctx context.Context, f *flow.Flow) (string, error) {
	info, err := f.Show(ctx)
	var names []string
	for _, s := range info.Steps {
		if s.Approval {
			names = append(names, s.Name)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", fmt.Errorf("flow %q has no approval", f.ID)
	case len(names) > 1:
		return "", cli.Usagef("name one of the flow's approvals: %q", names)
	}
	return names[0], nil
}

type flowApproveCommand struct{ flowAnswer }

// Run approves the step.
func (c *flowApproveCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, "approved", (*flow.Flow).Approve)
}

type flowRejectCommand struct{ flowAnswer }

// Run rejects the step.
func (c *flowRejectCommand) Run(ctx context.Context, app *cli.App) error {
	return c.run(ctx, app, "rejected", (*flow.Flow).Reject)
}
