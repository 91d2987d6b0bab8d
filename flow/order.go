package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ordered checks the graph, and returns each step after all those that it follows
// and otherwise in the order given.
func (g *Graph) ordered() ([]*Step, error) {
	byName, err := g.index()
	if err != nil {
		return nil, err
	}
	var (
		order, path []*Step
		placed      = map[*Step]bool{} // false while on the path
		visit       func(*Step) error
	)
	visit = func(s *Step) error {
		if done, seen := placed[s]; done {
			return nil
		} else if seen {
			return cycleError(append(path[slices.Index(path, s):], s))
		}
		placed[s], path = false, append(path, s)
		for _, l := range s.links {
			switch from := byName[l.from]; {
			case from == nil:
				return fmt.Errorf("step %q follows %q, which is not in the graph", s.name, l.from)
			case l.rejected && !from.approval:
				return fmt.Errorf("step %q runs if %q is rejected, which is no approval", s.name, l.from)
			default:
				if err := visit(from); err != nil {
					return err
				}
			}
		}
		placed[s], path, order = true, path[:len(path)-1], append(order, s)
		return nil
	}
	for _, s := range g.steps {
		if err := visit(s); err != nil {
			return nil, err
		}
	}
	return order, nil
}

func (g *Graph) index() (map[string]*Step, error) {
	switch {
	case g.name == "" && len(g.mistakes) == 0:
		return nil, errors.New("the graph is a zero value: make it with flow.New")
	case len(g.mistakes) > 0:
		return nil, g.mistakes[0]
	case len(g.steps) == 0:
		return nil, errors.New("the graph has no steps")
	case len(g.steps) > MaxSteps:
		return nil, fmt.Errorf("the graph has %d steps, and the limit is %d (let a step add children with flow.Spawn)", len(g.steps), MaxSteps)
	}
	byName, edges := make(map[string]*Step, len(g.steps)), 0
	for _, s := range g.steps {
		if byName[s.name] != nil {
			return nil, fmt.Errorf("two steps are named %q", s.name)
		}
		byName[s.name], edges = s, edges+len(s.links)
	}
	if edges > MaxEdges {
		return nil, fmt.Errorf("the graph has %d edges, and the limit is %d", edges, MaxEdges)
	}
	return byName, nil
}

func cycleError(cycle []*Step) error {
	names := make([]string, len(cycle))
	for i, s := range cycle {
		names[i] = fmt.Sprintf("%q", s.name)
	}
	return fmt.Errorf("the steps form a cycle: %s (for a loop, a handler calls job.Again)", strings.Join(names, " follows "))
}
