package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Start stores a flow and releases its first steps. The other steps wait in their
// queues. Its tasks pass through the client's middleware.
//
// It is all or nothing, across queues too: if one task is refused, as for its
// [queue.Unique] key, no step runs. With [queue.ErrUnknownOutcome] it returns the
// flow as well. Give the graph an [Graph.ID] to make starting it again safe.
func Start(ctx context.Context, q *queue.Client, g *Graph) (*Flow, error) {
	if q == nil || g == nil {
		return nil, errors.New("flow.Start needs a client and a graph")
	}
	var started *Flow
	steps, err := g.ordered()
	if err == nil {
		var tasks []queue.Task
		for _, s := range steps {
			if !s.approval {
				tasks = append(tasks, s.task)
			}
		}
		err = sealed.Tools(q).Through(ctx, tasks, func(ctx context.Context, tasks []queue.Task) error {
			plan, err := g.plan(sealed.Open(q), steps, tasks)
			if err != nil {
				return err
			}
			if err = sealed.Open(q).StartFlow(ctx, plan); err == nil || errors.Is(err, queue.ErrUnknownOutcome) {
				started = newFlow(q, plan.Flow)
			}
			return err
		})
	}
	if err == nil && started == nil {
		err = errors.New("a middleware did not pass its tasks on")
	}
	if err != nil {
		return started, fmt.Errorf("start flow %.64q: %w", g.name, err)
	}
	return started, nil
}

// plan lays out ordered steps, whose tasks are given in the same order.
func (g *Graph) plan(st *store.Store, steps []*Step, tasks []queue.Task) (store.FlowPlan, error) {
	life := st.NewRef(false)
	plan := store.FlowPlan{
		Home: queue.DefaultQueue, ID: cmp.Or(g.id, life), Life: life,
		Name: g.name, Retain: store.Millis(g.retention), Steps: make([]store.PlannedStep, len(steps)),
	}
	if len(tasks) > 0 {
		plan.Home = tasks[0].Queue()
	}
	shown, place := make([]StepInfo, len(steps)), make(map[string]int, len(steps))
	total, largest := 0, 0
	for i, s := range steps {
		planned := store.PlannedStep{Name: s.name, Timeout: store.Millis(s.timeout)}
		shown[i], place[s.name] = StepInfo{Name: s.name, Approval: s.approval}, i
		if !s.approval {
			if len(tasks) == 0 {
				return plan, fmt.Errorf("step %q: a middleware dropped its task", s.name)
			}
			task := tasks[0]
			if tasks = tasks[1:]; task.Err() != nil {
				return plan, fmt.Errorf("step %q: %w", s.name, task.Err())
			}
			shown[i].TaskID, planned.Task = encode(st, task, plan.Address(s.name, false))
			shown[i].Queue, shown[i].Kind = task.Queue(), task.Kind()
			planned.Queue, planned.Mark = task.Queue(), sealed.Open(task).Mark
			total, largest = total+planned.Task.Size(), max(largest, planned.Task.Size())
		}
		plan.Steps[i] = planned
		for _, l := range s.links {
			from := &plan.Steps[place[l.from]]
			from.Next = append(from.Next, store.FlowEdge{To: s.name, Only: l.only, Unless: l.unless, Rejected: l.rejected})
			shown[i].After = append(shown[i].After, Edge{From: l.from, Condition: l.condition()})
		}
	}
	if total-largest > MaxGraphBytes {
		return plan, fmt.Errorf("the tasks come to %d bytes besides the largest, and the limit is %d (let a step add children with flow.Spawn)",
			total-largest, MaxGraphBytes)
	}
	graph, err := json.Marshal(shown)
	plan.Graph = string(graph)
	return plan, err
}

// encode makes a sound task part of a flow, and returns its id and stored form.
func encode(st *store.Store, task queue.Task, at store.Address) (string, store.Encoded) {
	s := *sealed.Open(task)
	s.Step = at
	return s.Encode(st, string(task.Payload()))
}
