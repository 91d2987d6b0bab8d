package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/queue"
)

const (
	// DefaultRetention is how long an ended flow stays unless [Graph.Retain] says
	// otherwise.
	DefaultRetention = 24 * time.Hour

	// MaxSteps bounds a graph, which is stored in one call. For a wider fan-out,
	// let a step [Spawn] children.
	MaxSteps = 2000
	// MaxEdges bounds how many times a graph's steps name one that they follow.
	MaxEdges = 10000
	// MaxGraphBytes is the most that a graph's tasks may come to, not counting the
	// largest.
	MaxGraphBytes = 1 << 20
	// MaxChildren is the most children that one attempt may add.
	MaxChildren = 1_000_000
)

// Graph is the plan of a flow. Its methods keep any mistake for [Start], which
// refuses the graph before it stores anything. A graph can be started many times.
type Graph struct {
	name, id  string
	retention time.Duration
	steps     []*Step
	mistakes  []error
}

// New returns an empty graph. The name says what sort of flow it is, as a kind
// does for a task.
func New(name string) *Graph {
	g := &Graph{name: name, retention: DefaultRetention}
	g.check(spec.CheckName("flow name", name))
	return g
}

func (g *Graph) check(err error) {
	if err != nil {
		g.mistakes = append(g.mistakes, err)
	}
}

// ID gives the flow an id of the caller's choice. While a flow with that id is live
// or retained in the same queue, another is refused with [queue.ErrDuplicate].
func (g *Graph) ID(id string) *Graph {
	g.id = id
	g.check(spec.CheckName("flow id", id))
	return g
}

// Retain keeps the flow and its results for d after it ends, in place of
// [DefaultRetention].
func (g *Graph) Retain(d time.Duration) *Graph {
	if g.retention = d; d <= 0 {
		g.check(fmt.Errorf("the retention, %s, is not positive", d))
	}
	return g
}

// Step is one step of a [Graph].
//
// It runs once all the steps that it follows have finished. It is skipped if one
// of its conditions fails, or if all those steps were skipped.
type Step struct {
	graph    *Graph
	name     string
	task     queue.Task
	approval bool
	timeout  time.Duration
	links    []*link
}

// link is an edge, as its target sees it. only and unless list branches.
type link struct {
	from         string
	only, unless []string
	rejected     bool
}

// Step adds a step that runs a task. A [queue.Delay] of the task counts from the
// step's release.
func (g *Graph) Step(name string, task queue.Task) *Step {
	s := g.add(name)
	s.task = task
	s.check(task.Err())
	return s
}

// Approval adds a step that waits for [Flow.Approve] or [Flow.Reject], and holds no
// worker meanwhile. The answer's data is its result. With no answer within
// timeout it counts as rejected; 0 waits for ever.
//
// A rejection ends the flow, unless a step takes that case with [Step.IfRejected].
func (g *Graph) Approval(name string, timeout time.Duration) *Step {
	s := g.add(name)
	if s.approval, s.timeout = true, timeout; timeout < 0 {
		s.check(fmt.Errorf("the timeout, %s, is negative", timeout))
	}
	return s
}

func (g *Graph) add(name string) *Step {
	g.check(spec.CheckName("step name", name))
	g.steps = append(g.steps, &Step{graph: g, name: name})
	return g.steps[len(g.steps)-1]
}

func (s *Step) check(err error) {
	if err != nil {
		s.graph.check(fmt.Errorf("step %q: %w", s.name, err))
	}
}

func (s *Step) link(from string) *link {
	if i := slices.IndexFunc(s.links, func(l *link) bool { return l.from == from }); i >= 0 {
		return s.links[i]
	}
	s.links = append(s.links, &link{from: from})
	return s.links[len(s.links)-1]
}

// After makes the step follow the named ones, which may be added later.
func (s *Step) After(steps ...string) *Step {
	if len(steps) > MaxSteps {
		s.check(fmt.Errorf("it follows %d steps, and the limit is %d", len(steps), MaxSteps))
		return s
	}
	for _, from := range steps {
		s.link(from)
	}
	return s
}

// Then adds a step that follows this one, and returns the new step.
func (s *Step) Then(name string, task queue.Task) *Step {
	return s.graph.Step(name, task).After(s.name)
}

// If makes the step follow another, and run only if that one's result is one of
// values. They are compared as JSON, so 1 is not "1". A result that is a
// [Brancher] is compared by its branch.
func (s *Step) If(step string, values ...any) *Step {
	l := s.link(step)
	l.only = append(l.only, s.branches(values)...)
	return s
}

// Unless is the opposite of [Step.If]: the other step has run, and its result is
// none of values.
func (s *Step) Unless(step string, values ...any) *Step {
	l := s.link(step)
	l.unless = append(l.unless, s.branches(values)...)
	return s
}

// IfRejected makes the step follow an approval, and run only if that is rejected
// or times out. The approval's other followers are then skipped.
func (s *Step) IfRejected(approval string) *Step {
	s.link(approval).rejected = true
	return s
}

// Brancher is a result that names the branch to take, so that [Step.If] need not
// compare all of it.
type Brancher interface{ Branch() string }

func (s *Step) branches(values []any) []string {
	if len(values) == 0 {
		s.check(errors.New("a condition has no value to compare"))
	}
	branches := make([]string, len(values))
	for i, value := range values {
		stored, err := spec.EncodeValue(value)
		if err != nil {
			s.check(fmt.Errorf("a condition's value %w", err))
		} else if branches[i] = spec.Branch(value, stored); branches[i] == "" {
			s.check(fmt.Errorf("a condition's value is nil, or over %d bytes as JSON", spec.MaxName))
		}
	}
	return branches
}

func (l *link) condition() string {
	var parts []string
	if l.rejected {
		parts = append(parts, "if rejected")
	}
	if len(l.only) > 0 {
		parts = append(parts, "if "+strings.Join(l.only, " or "))
	}
	if len(l.unless) > 0 {
		parts = append(parts, "unless "+strings.Join(l.unless, " or "))
	}
	return strings.Join(parts, ", ")
}
