package flow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// Show reads the flow and each of its steps.
func (f *Flow) Show(ctx context.Context) (Info, error) {
	info, err := f.show(ctx)
	return info, f.explain("read", err)
}

func (f *Flow) show(ctx context.Context) (Info, error) {
	var steps []StepInfo
	if err := f.store.FlowGraph(ctx, f.flow, &steps); err != nil {
		return Info{}, err
	}
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.Name
	}
	head, nodes, err := f.store.FlowNodes(ctx, f.flow, names...)
	if err != nil {
		return Info{}, err
	}
	live := map[string]map[string]*StepInfo{} // by queue and ref
	for i, node := range nodes {
		s := &steps[i]
		if s.set(node, head.State != ""); node.State == store.NodeLive {
			if live[s.Queue] == nil {
				live[s.Queue] = map[string]*StepInfo{}
			}
			live[s.Queue][node.Ref] = s
		}
	}
	for name, steps := range live {
		if err := describeTasks(ctx, f.store.Queue(name), steps); err != nil {
			return Info{}, err
		}
	}
	return Info{Summary: summarize(f.Queue, head), Steps: steps}, nil
}

func summarize(home string, head store.FlowHead) Summary {
	s := Summary{
		ID: head.ID, Name: head.Name, Queue: home, State: State(head.State), Reason: head.Why,
		Total: head.Total, Finished: head.Total - head.Left, StartedAt: instant(head.Started),
		OpenApprovals: len(head.Asking),
	}
	switch {
	case s.State != "":
		s.EndedAt, s.ExpiresAt = instant(head.Ended), instant(head.Ended+head.Retain)
	case head.Dead > 0:
		s.State = Blocked
	case len(head.Asking) > 0:
		s.State = Asking
	default:
		s.State = Running
	}
	return s
}

func instant(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// set fills in what the flow knows of a step.
func (s *StepInfo) set(node store.FlowNode, flowEnded bool) {
	s.Answer, s.Deadline = node.Answer, instant(node.Deadline)
	s.ReleasedAt, s.EndedAt = instant(node.Released), instant(node.Ended)
	s.Children = Progress{Total: node.Children, Done: node.Joined, Dead: max(node.Dead, 0)}
	if s.ResultSize = node.Result.Size(); !node.Result.Binary() && !node.Result.Apart() {
		s.Result = node.Result.Data()
	}
	switch s.State = cmp.Or(StepState(node.State), StepPending); {
	case node.Ended > 0, s.State == StepFailed:
	case flowEnded:
		s.State = StepCancelled
	case s.Children.Dead > 0:
		s.State = StepDead
	case node.State == store.NodeLive:
		s.State = StepRunning // until its outcome arrives, even if its task is gone
	}
}

// describeTasks fills in what one queue knows of released steps, given by ref.
func describeTasks(ctx context.Context, q *store.Queue, steps map[string]*StepInfo) error {
	tasks, err := q.StepTasks(ctx, slices.Collect(maps.Keys(steps)))
	if err != nil || len(tasks) == 0 {
		return err
	}
	workers, err := q.Workers(ctx)
	if err != nil {
		return err
	}
	for _, w := range workers {
		for _, ref := range w.Refs {
			if task, ok := tasks[ref]; ok {
				task.State = store.StateRunning
				tasks[ref] = task
			}
		}
	}
	records := make([]*store.Record, 0, len(tasks))
	for _, task := range tasks {
		records = append(records, task.Record)
	}
	if err := q.FillHistories(ctx, records...); err != nil {
		return err
	}
	for ref, task := range tasks {
		s := steps[ref]
		if task.State != store.StateDead {
			task.Revive(0)
		}
		if s.State == StepRunning || task.State == store.StateDead {
			s.State = StepState(task.State)
		}
		s.RetryCount, s.CycleCount = task.Retries, task.Cycles+1
		if history := task.History(); len(history) > 0 {
			s.Error = history[len(history)-1].Error
		}
	}
	return nil
}
