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
	// Key is set only by [Client.SummaryByKey].
	Key string `json:"key,omitzero"`
	// Cause is the id for [queue.Filter.Causes], and Error what the tasks' errors
	// have in common, with "*" for what varies. Groups after the first 10,000,
	// or fewer with long errors, are joined into one for each kind, with no Cause.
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

// These bound a summary's memory when errors do not fold.
const (
	maxGroups     = 10_000
	maxGroupsText = 8 << 20
)

type groupKey struct{ kind, cause, key string }

// tally is a Group with its times as they are stored.
type tally struct {
	Group
	first, last int64
}

// Summary groups the dead tasks that the filter selects, the largest group first.
func (c *Client) Summary(ctx context.Context, f queue.Filter) ([]Group, error) {
	return c.summarize(ctx, f, false)
}

// SummaryByKey is [Client.Summary] with each tenant's or entity's tasks apart.
func (c *Client) SummaryByKey(ctx context.Context, f queue.Filter) ([]Group, error) {
	return c.summarize(ctx, f, true)
}

func (c *Client) summarize(ctx context.Context, f queue.Filter, byKey bool) ([]Group, error) {
	s, err := c.selectDead(ctx, f)
	if err != nil {
		return nil, err
	}
	tallies, text := map[groupKey]*tally{}, 0
	err = s.each(ctx, store.RecordOnly, func(p *part, tasks []*store.Entry) error {
		for _, t := range tasks {
			key := groupKey{kind: t.Kind, cause: t.Cause}
			if byKey {
				key.key = t.Key
			}
			g := tallies[key]
			if g == nil && (len(tallies) >= maxGroups || text >= maxGroupsText) {
				key = groupKey{kind: t.Kind}
				g = tallies[key]
			}
			if g == nil {
				if err := p.FillHistories(ctx, &t.Record); err != nil {
					return err
				}
				g = newTally(key, p.Name(), &t.Record)
				tallies[key], text = g, text+len(g.Error)+len(g.Example.Error)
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
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Key, b.Key))
	})
	return groups, nil
}

func newTally(key groupKey, queueName string, r *store.Record) *tally {
	// The copy lets go of the history that the text is a part of.
	text := strings.Clone(lastError(r))
	g := Group{Kind: key.kind, Key: key.key, Cause: key.cause, Error: cause.Fold(text)}
	g.Example = Example{r.ID(), queueName, cmp.Or(queue.Reason(r.Reason), queue.Undecodable), text}
	if key.cause != r.Cause {
		g.Error = "(the rest)"
	}
	return &tally{g, r.DiedAt, r.DiedAt}
}

// lastError is queue.Info.Error for a record whose history has been read.
func lastError(r *store.Record) string {
	if r.Damage != nil {
		return r.Damage.Error()
	}
	if history := r.History(); len(history) > 0 {
		return history[len(history)-1].Error
	}
	return ""
}
