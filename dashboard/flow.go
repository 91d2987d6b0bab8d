package dashboard

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/queue"
)

// stepsShown is the most steps that a page lists, and the most that it draws.
const stepsShown = 200

type flowPage struct {
	flow.Info
	// Graph is nil for a flow that is too large to draw.
	Graph *graph
}

// Asking returns the approvals that wait for an answer.
func (p flowPage) Asking() []flow.StepInfo {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s flow.StepInfo) bool { return s.State != flow.StepAsking })
}

// Rows returns the steps to list. Of a large flow, those under way come first.
func (p flowPage) Rows() []flow.StepInfo {
	if len(p.Steps) <= stepsShown {
		return p.Steps
	}
	var active, quiet []flow.StepInfo
	for _, step := range p.Steps {
		if step.State == flow.StepDone || step.State == flow.StepSkipped || step.State == flow.StepPending {
			quiet = append(quiet, step)
		} else {
			active = append(active, step)
		}
	}
	return append(active, quiet...)[:stepsShown]
}

// stepLink returns the address of a step's task, if that is stored and worth a look.
func stepLink(step flow.StepInfo) string {
	live := []flow.StepState{flow.StepScheduled, flow.StepWaiting, flow.StepReady, flow.StepRunning, flow.StepRetrying, flow.StepDead}
	switch {
	case step.Children.Dead > 0:
		return "dead"
	case step.TaskID == "" || !slices.Contains(live, step.State):
		return ""
	}
	return link("task", "queue", step.Queue, "id", step.TaskID)
}

func (s *server) findFlow(ctx context.Context, query url.Values) (*flow.Flow, error) {
	if query.Get("id") == "" {
		return nil, badInput("the address names no flow")
	}
	return flow.Find(ctx, s.queue, query.Get("id"), query["queue"]...)
}

// flowError gives the errors of package flow their HTTP status.
func flowError(err error) error {
	switch {
	case errors.Is(err, flow.ErrNotFound):
		return failure{http.StatusNotFound, err}
	case errors.Is(err, flow.ErrAnswered), errors.Is(err, flow.ErrEnded):
		return failure{http.StatusConflict, err}
	}
	return err
}

func (s *server) flow(r *request) (any, error) {
	f, err := s.findFlow(r.ctx, r.Query)
	if id := r.Query.Get("id"); errors.Is(err, queue.ErrAmbiguous) {
		return nil, whichQueue(r, id, func(name string) error {
			_, err := flow.Find(r.ctx, s.queue, id, name)
			return err
		})
	}
	if err != nil {
		return nil, flowError(err)
	}
	var p flowPage
	if p.Info, err = f.Show(r.ctx); len(p.Steps) <= stepsShown {
		p.Graph = drawGraph(p.Steps)
	}
	r.Live = !p.State.Ended()
	return p, flowError(err)
}

func (s *server) approve(ctx context.Context, c *change) (string, error) {
	return "Approved " + c.target.Get("step") + ".", s.answer(ctx, c, (*flow.Flow).Approve)
}

func (s *server) reject(ctx context.Context, c *change) (string, error) {
	return "Rejected " + c.target.Get("step") + ".", s.answer(ctx, c, (*flow.Flow).Reject)
}

func (s *server) answer(ctx context.Context, c *change, give func(*flow.Flow, context.Context, string, any) error) error {
	var data any
	if text := c.form.Get("data"); strings.TrimSpace(text) != "" {
		compact, err := compactJSON("the data", text)
		if err != nil {
			return err
		}
		data = compact
	}
	f, err := s.findFlow(ctx, c.target)
	if err == nil {
		err = give(f, ctx, c.target.Get("step"), data)
	}
	return flowError(err)
}

func (s *server) cancelFlow(ctx context.Context, c *change) (string, error) {
	f, err := s.findFlow(ctx, c.target)
	if err == nil {
		err = f.Cancel(ctx)
	}
	return "Cancelled the flow.", flowError(err)
}
