package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reboundq/rebound/flow"
)

// The sizes of a graph, in pixels.
const (
	nodeWidth, nodeHeight = 164, 54
	columnGap, rowGap     = 64, 18
	// conditionGap is the gap before a column whose edges have labels.
	conditionGap = 104
	laneHeight   = 10
	graphMargin  = 4
)

// graph is a flow laid out from left to right, each step to the right of all that
// it follows.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []edge
}

// node is a step, or else a lane that takes edges past the steps of its column.
type node struct {
	Step    *flow.StepInfo
	X, Y    int
	column  int
	parents []*node
	// onward is the lane that carries this node's edges through the next column.
	onward *node
}

type edge struct {
	Path, Condition string
	// X and Y are where the edge meets its step.
	X, Y int
	// Taken is set once the step that it leads to has been released.
	Taken bool
}

func (n *node) height() int {
	if n.Step == nil {
		return laneHeight
	}
	return nodeHeight
}

func (n *node) middle() int { return n.Y + n.height()/2 }

// pull is where the node's edges come from, on average. Sorting a column by it
// keeps crossings few.
func (n *node) pull() (y int) {
	for _, parent := range n.parents {
		y += parent.middle()
	}
	return y / max(len(n.parents), 1)
}

// drawGraph takes steps that each come after those that they follow.
func drawGraph(steps []flow.StepInfo) *graph {
	g := &graph{}
	byName := map[string]*node{}
	columns := make([][]*node, len(steps))
	for i := range steps {
		n := &node{Step: &steps[i]}
		for _, e := range n.Step.After {
			n.column = max(n.column, byName[e.From].column+1)
		}
		for _, e := range n.Step.After {
			from := byName[e.From]
			for ; from.column < n.column-1; from = from.onward {
				if from.onward == nil {
					from.onward = &node{column: from.column + 1, parents: []*node{from}}
					columns[from.column+1] = append(columns[from.column+1], from.onward)
				}
			}
			n.parents = append(n.parents, from)
		}
		byName[n.Step.Name], columns[n.column], g.Nodes = n, append(columns[n.column], n), append(g.Nodes, n)
	}
	g.place(slices.DeleteFunc(columns, func(column []*node) bool { return column == nil }))
	for _, n := range g.Nodes {
		for _, e := range n.Step.After {
			taken := !slices.Contains([]flow.StepState{flow.StepPending, flow.StepSkipped, flow.StepCancelled}, n.Step.State)
			g.Edges = append(g.Edges, edge{edgePath(byName[e.From], n), e.Condition, n.X, n.middle(), taken})
		}
	}
	return g
}

func (g *graph) place(columns [][]*node) {
	heights := make([]int, len(columns))
	for i, column := range columns {
		for _, n := range column {
			heights[i] += n.height() + rowGap
		}
		g.Height = max(g.Height, heights[i]-rowGap+2*graphMargin)
	}
	x := graphMargin
	for i, column := range columns {
		if slices.ContainsFunc(column, hasCondition) {
			x += conditionGap
		} else if i > 0 {
			x += columnGap
		}
		slices.SortStableFunc(column, func(a, b *node) int { return cmp.Compare(a.pull(), b.pull()) })
		y := (g.Height - heights[i] + rowGap) / 2
		for _, n := range column {
			n.X, n.Y = x, y
			y += n.height() + rowGap
		}
		x += nodeWidth
	}
	g.Width = x + graphMargin
}

func hasCondition(n *node) bool {
	return n.Step != nil && slices.ContainsFunc(n.Step.After, func(e flow.Edge) bool { return e.Condition != "" })
}

// edgePath curves through each gap, and runs straight along each lane.
func edgePath(from, to *node) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", from.X+nodeWidth, from.middle())
	for from != to {
		next := to
		if from.column < to.column-1 {
			next = from.onward
		}
		left := from.X + nodeWidth
		// The curve ends early, which leaves a level stretch for a label.
		bend := min(next.X-left, columnGap) - 20
		fmt.Fprintf(&path, "H%dC%d %d %[2]d %[4]d %[5]d %[4]dH%[6]d", left, left+bend/2, from.middle(), next.middle(), left+bend, next.X)
		from = next
	}
	return path.String()
}
