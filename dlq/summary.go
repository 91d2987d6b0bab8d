package dlq

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/cause"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Group is the dead tasks of one kind that have one cause.
type Group struct {
	Kind string `json:"kind"`
	// Cause is the id for [queue.Filter.Causes], and Error what the tasks' errors
	// have in common, with "*" for what varies. Causes after the first 10,000
	// share one group for each kind, which has no Cause.
	Cause string `json:"cause"`
	Error string `json:"error"`
	Count int    `json:"count"`
	// FirstSeen and LastSeen are the times of the first and the last death.
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Example   Example   `json:"example"`
}

// Example is one task of a [Group].
type Example struct {
	ID     string       `json:"id"`
	Queue  string       `json:"queue"`
	Reason queue.Reason `json:"reason"`
	Error  string       `json:"error"`
}

// maxGroups bounds a summary's memory when errors do not fold.
const maxGroups = 10_000

type groupKey struct{ kind, cause string }

// tally is a Group with its times as they are stored.
type tally struct {
	Group
	first, last int64
}

// Summary groups the dead tasks that the filter selects, the largest group first.
func (c *Client) Summary(ctx context.Context, f queue.Filter) ([]Group, error) {
	s, err := c.selectDead(ctx, f)
	if err != nil {
		return nil, err
	}
	tallies := map[groupKey]*tally{}
	err = s.each(ctx, func(p *part, tasks []*store.DeadTask) error {
		for _, t := range tasks {
			key := groupKey{t.Kind, t.Cause}
			g := tallies[key]
			if g == nil && len(tallies) >= maxGroups {
				key.cause = ""
				g = tallies[key]
			}
			if g == nil {
				if err := p.FillHistories(ctx, &t.Record); err != nil {
					return err
				}
				g = newTally(key, s.describe(p.Queue, t), t.DiedAt)
				tallies[key] = g
			}
			g.Count++
			g.first, g.last = min(g.first, t.DiedAt), max(g.last, t.DiedAt)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	groups := make([]Group, 0, len(tallies))
	for _, g := range tallies {
		g.FirstSeen, g.LastSeen = time.UnixMilli(g.first).UTC(), time.UnixMilli(g.last).UTC()
		groups = append(groups, g.Group)
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Cause, b.Cause))
	})
	return groups, nil
}

func newTally(key groupKey, task queue.Info, diedAt int64) *tally {
	// The copy lets go of the history that the text is a part of.
	text := strings.Clone(task.Error)
	g := Group{Kind: key.kind, Cause: key.cause, Error: cause.Fold(text), Example: Example{task.ID, task.Queue, task.Reason, text}}
	if key.cause != task.Cause {
		g.Error = "(other causes)"
	}
	return &tally{g, diedAt, diedAt}
}
