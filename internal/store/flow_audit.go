package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// auditFlows checks the live flows whose home the queue is.
func (q *Queue) auditFlows(ctx context.Context) (problems []string, err error) {
	for head, err := range q.Flows(ctx, false) {
		var found []string
		if err == nil {
			found, err = q.store.auditFlow(ctx, Flow{Home: q.name, ID: head.ID, Life: head.Life})
		}
		if errors.Is(err, errFlowDamaged) || errors.Is(err, ErrNoStep) {
			found = []string{fmt.Sprintf("flow %q cannot be read: %v", head.ID, err)}
		} else if err != nil && !errors.Is(err, ErrNoFlow) {
			return nil, err
		}
		problems = append(problems, found...)
	}
	return problems, nil
}

func (s *Store) auditFlow(ctx context.Context, f Flow) (problems []string, err error) {
	var graph []struct {
		Name string `json:"name"`
	}
	if err := s.FlowGraph(ctx, f, &graph); err != nil {
		return nil, err
	}
	steps := make([]string, len(graph))
	for i, step := range graph {
		steps[i] = step.Name
	}
	head, nodes, err := s.FlowNodes(ctx, f, steps...)
	if err != nil || head.State != "" {
		return nil, err
	}
	left, due := 0, map[string][]string{} // the refs that must be stored, by queue
	for i, node := range nodes {
		if node.Ended == 0 {
			left++
		}
		if (node.State == "") != (node.Waits > 0) || node.Joined > node.Children {
			problems = append(problems, fmt.Sprintf("the counts of step %q of flow %q disagree with its state", steps[i], f.ID))
		}
		if node.Ref != "" && (node.State == "" || node.State == NodeLive) {
			queue := cmp.Or(node.Queue, f.Home)
			due[queue] = append(due[queue], node.Ref)
		}
	}
	if left != head.Left {
		problems = append(problems, fmt.Sprintf("flow %q counts %d steps as left, and has %d", f.ID, head.Left, left))
	}
	missing, err := s.missingSteps(ctx, f, due)
	if err != nil || len(missing) == 0 {
		return problems, err
	}
	head, again, err := s.FlowNodes(ctx, f, steps...)
	for i, node := range again {
		if missing[node.Ref] && node.State == nodes[i].State && head.State == "" {
			problems = append(problems, fmt.Sprintf("the task of step %q of flow %q is missing, so the flow cannot end (cancel it)", steps[i], f.ID))
		}
	}
	return problems, err
}

// missingSteps returns the refs that two looks do not find, with no letter on its
// way after either that could bring a task or the news of its end.
func (s *Store) missingSteps(ctx context.Context, f Flow, due map[string][]string) (map[string]bool, error) {
	missing := map[string]bool{}
	for name, refs := range due {
		for look := 0; look < 2 && len(refs) > 0; look++ {
			stored, err := s.Queue(name).StepTasks(ctx, refs)
			if err != nil {
				return nil, err
			}
			if refs = slices.DeleteFunc(refs, func(ref string) bool { return stored[ref].Record != nil }); len(refs) == 0 {
				break
			}
			if quiet, err := s.quiet(ctx, name, f.Home); err != nil {
				return nil, err
			} else if !quiet {
				refs = nil
			}
		}
		for _, ref := range refs {
			missing[ref] = true
		}
	}
	return missing, nil
}

// quiet reports whether the queues have no letter to deliver.
func (s *Store) quiet(ctx context.Context, queues ...string) (bool, error) {
	for _, name := range queues {
		if r, err := s.Queue(name).read(ctx, outboxReadScript, args{}.add("limit", 1)); err != nil || len(r.items) > 0 {
			return false, err
		}
	}
	return true, nil
}

// auditSteps finds tasks that wait for a flow that is gone.
func (q *Queue) auditSteps(ctx context.Context) (problems []string, err error) {
	stats, err := q.Stats(ctx)
	if err != nil {
		return nil, err
	}
	for page, err := range q.Pages(ctx, Range{State: StateWaiting}) {
		var found []string
		if err == nil {
			found, err = q.orphans(ctx, page.Refs)
		}
		if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
		if stats.Waiting -= int64(len(page.Refs)); stats.Waiting <= 0 {
			break
		}
	}
	return problems, nil
}

func (q *Queue) orphans(ctx context.Context, refs []string) (problems []string, err error) {
	records, err := q.Records(ctx, refs)
	if err != nil {
		return nil, err
	}
	byFlow := map[Flow][]string{}
	for _, r := range records {
		if f, _, _ := r.Step.Parse(); r.Step != "" {
			byFlow[f] = append(byFlow[f], r.Ref)
		}
	}
	for f, refs := range byFlow {
		if _, _, err := q.store.flowFields(ctx, f); err == nil {
			continue
		} else if !errors.Is(err, ErrNoFlow) {
			return nil, err
		}
		quiet, err := q.store.quiet(ctx, f.Home)
		if err != nil {
			return nil, err
		}
		stored, err := q.StepTasks(ctx, refs)
		if err != nil {
			return nil, err
		}
		for _, ref := range slices.Sorted(maps.Keys(stored)) {
			if quiet {
				problems = append(problems, fmt.Sprintf("task %q waits for flow %q, which is gone (cancel the task)", stored[ref].ID(), f.ID))
			}
		}
	}
	return problems, nil
}
