package dashboard

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/flow"
)

func TestStepsNeverOverlapAndEdgesPointRight(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		steps := make([]flow.StepInfo, rapid.IntRange(1, 25).Draw(t, "steps"))
		for i := range steps {
			steps[i].Name = strconv.Itoa(i)
			for _, from := range rapid.SliceOfNDistinct(rapid.IntRange(0, max(i-1, 0)), 0, min(i, 3), rapid.ID).Draw(t, "after") {
				steps[i].After = append(steps[i].After, flow.Edge{From: strconv.Itoa(from)})
			}
		}
		g := drawGraph(steps)
		for i, n := range g.Nodes {
			if n.X < 0 || n.Y < 0 || n.X+nodeWidth > g.Width || n.Y+nodeHeight > g.Height {
				t.Fatalf("step %d is outside the picture", i)
			}
			for j, other := range g.Nodes[:i] {
				if n.X == other.X && max(n.Y-other.Y, other.Y-n.Y) < nodeHeight {
					t.Fatalf("steps %d and %d overlap", i, j)
				}
			}
			for _, e := range n.Step.After {
				if from, _ := strconv.Atoi(e.From); g.Nodes[from].X+nodeWidth >= n.X {
					t.Fatalf("step %d is not to the right of step %d", i, from)
				}
			}
		}
	})
}
