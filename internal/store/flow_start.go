package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

var flowStartScript = writeScript("flow_start")

// FlowPlan is a checked graph, ready to be stored.
type FlowPlan struct {
	Flow
	Name   string
	Retain int64
	Graph  string
	// Steps has each step after those that it follows.
	Steps []PlannedStep
}

// PlannedStep is one step of a plan.
type PlannedStep struct {
	Name string
	// Task, Queue and Mark are zero for an approval, and Timeout for a task.
	Task    Encoded
	Queue   string
	Mark    Mark
	Timeout int64
	Next    []FlowEdge
}

// flowLayout is a plan as lua/flow_start.lua takes it.
type flowLayout struct {
	head           FlowHead
	fields, values []string
	own            []Encoded
	pieces         []any
}

func (l *flowLayout) put(field, value string) {
	l.fields, l.values = append(l.fields, field), append(l.values, value)
}

// StartFlow stores a flow and releases its first steps. After any error but
// ErrUnknownOutcome, none of them runs.
func (s *Store) StartFlow(ctx context.Context, plan FlowPlan) error {
	home, l := s.Queue(plan.Home), plan.layout()
	begin := event{Op: "placed", At: plan.Address("", false)}
	c := home.newCall(flowStartScript, args{}.add("id", plan.ID).add("key", home.flowKey(plan.ID)).
		add("head", plainJSON(l.head)).texts("fields", l.fields).texts("values", l.values).
		tasks(l.own).add("pieces", l.pieces...).add("begin", begin.encode("")))
	c.extra, c.replicate = home.flowKeys(plan.ID), s.config.Replicas > 0
	r, err := home.writeCall(ctx, home.entering(c, l.own), nil)
	switch {
	case err != nil:
		return err
	case r.has("taken"):
		return fmt.Errorf("%w: the flow that has this id is %s", ErrDuplicate, r.text("taken"))
	case r.has("refused"):
		return plan.refusal(r.text("refused"))
	case !r.has("outbox"):
		return nil
	}
	// If this fails the flow is stored all the same, and workers carry on.
	if err = home.CatchUp(ctx); l.head.Unplaced == 1 {
		return nil
	}
	var head FlowHead
	if err == nil {
		head, err = home.awaitHead(ctx, plan.Flow, func(h FlowHead) bool { return h.Unplaced == 0 })
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	case head.State == flowRefused:
		_ = home.CatchUp(ctx) // so that the id and the keys are free on return
		return plan.refusal(head.Why)
	}
	return nil
}

// refusal words a note 'refused' about one of the plan's tasks.
func (p *FlowPlan) refusal(note string) error {
	for ref, err := range (reply{notes: []string{"refused", note}}).refusals() {
		for _, step := range p.Steps {
			if step.Task.Ref == ref {
				return fmt.Errorf("step %q: %w", step.Name, err)
			}
		}
	}
	return fmt.Errorf("refused: %s", note)
}

func (p *FlowPlan) layout() *flowLayout {
	l := &flowLayout{head: FlowHead{
		Life: p.Life, Name: p.Name, Total: len(p.Steps), Left: len(p.Steps), Unplaced: 1, Retain: p.Retain,
		Queues: map[string]bool{p.Home: true},
	}}
	l.put("graph", p.Graph)
	var (
		roots     []FlowEdge
		waits     = map[string]int{}
		tasks     = map[string][]Encoded{}
		refusable = map[string]bool{}
	)
	for _, step := range p.Steps {
		node := FlowNode{
			Ref: step.Task.Ref, Delay: step.Task.Delay, Due: step.Task.At, Ordered: step.Mark.Ordered,
			Timeout: step.Timeout, Waits: max(waits[step.Name], 1),
		}
		if waits[step.Name] == 0 {
			roots = append(roots, FlowEdge{To: step.Name})
		}
		for _, edge := range step.Next {
			waits[edge.To]++
			node.Caught = node.Caught || edge.Rejected
		}
		if step.Queue != p.Home {
			node.Queue = step.Queue
		}
		if l.put("n:"+step.Name, plainJSON(node)); len(step.Next) > 0 {
			l.put("e:"+step.Name, plainJSON(step.Next))
		}
		if node.Ref != "" {
			tasks[step.Queue] = append(tasks[step.Queue], step.held(p.Flow))
			refusable[step.Queue] = refusable[step.Queue] || cmp.Or(step.Mark.GivenID, step.Mark.Unique) != ""
		}
	}
	l.put("e:", plainJSON(roots))
	for _, queue := range slices.Sorted(maps.Keys(tasks)) {
		l.add(p.Flow, queue, tasks[queue], refusable[queue])
	}
	return l
}

// held returns the step's task as it is stored until its release.
func (s *PlannedStep) held(f Flow) Encoded {
	task := s.Task
	task.Delay, task.At = 0, 0
	if mark := s.Mark; mark.Ordered {
		mark.Ordered, mark.Step = false, f.Address(s.Name, false)
		task.mark = plainJSON(mark)
	}
	return task
}

// add lays out one queue's tasks. If another queue may refuse one, the flow
// starts only once that queue has confirmed them all.
func (l *flowLayout) add(f Flow, queue string, tasks []Encoded, refusable bool) {
	l.head.Queues[queue] = true
	for batch := range pieces(tasks) {
		name := strconv.Itoa(len(l.fields))
		l.put(f.roster(name, queue, batch))
		if queue == f.Home {
			l.own = append(l.own, batch...)
			continue
		}
		name = f.Life + ":" + name
		l.put("p:"+name, encodePiece(batch))
		l.pieces = append(l.pieces, queue, plainJSON(event{At: f.Address("", false), Piece: name, Held: true, Confirm: refusable}))
		if refusable {
			l.head.Unplaced++
		}
	}
}

// roster returns the field and value that list a batch of the flow's tasks.
func (f Flow) roster(piece, queue string, tasks []Encoded) (field, value string) {
	var b strings.Builder
	b.Grow(len(queue) + 1 + len(tasks)*refLength)
	b.WriteString(queue + "\n")
	for i := range tasks {
		b.WriteString(tasks[i].Ref)
	}
	return "r:" + f.Life + ":" + piece, b.String()
}
