package flow

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

var states = []State{Running, Asking, Blocked, Done, Failed, Rejected, Cancelled}

// List returns the flows that match: first the live ones, newest first, and then
// the ended ones, those that expire last first. It reads them a page at a time, and
// an error ends it.
func List(ctx context.Context, q *queue.Client, filter Filter) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		st, names := sealed.Open(q), []string{filter.Queue}
		var err error
		if filter.State != "" && !slices.Contains(states, filter.State) {
			err = fmt.Errorf("%w: a flow's state is one of %v, and not %q", queue.ErrBadFilter, states, filter.State)
		} else if filter.Queue == "" {
			names, err = st.Queues(ctx)
		}
		if err != nil {
			yield(Summary{}, err)
			return
		}
		for _, ended := range []bool{false, true} {
			if filter.State != "" && filter.State.Ended() != ended {
				continue
			}
			for s, err := range merged(ctx, st, names, ended) {
				if (err != nil || filter.matches(s)) && (!yield(s, err) || err != nil) {
					return
				}
			}
		}
	}
}

func (f Filter) matches(s Summary) bool {
	return (f.Name == "" || f.Name == s.Name) && (f.State == "" || f.State == s.State || (f.State == Asking && s.OpenApprovals > 0))
}

// cursor is a place in one queue's flows.
type cursor struct {
	home string
	next func() (store.FlowHead, error, bool)
	at   Summary
	more bool
}

func (c *cursor) advance() error {
	head, err, more := c.next()
	c.at, c.more = summarize(c.home, head), more
	return err
}

func (c *cursor) rank() time.Time {
	if c.at.State.Ended() {
		return c.at.ExpiresAt
	}
	return c.at.StartedAt
}

// merged joins the lists of several queues, keeping their order.
func merged(ctx context.Context, st *store.Store, queues []string, ended bool) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		var cursors []*cursor
		for _, name := range queues {
			next, stop := iter.Pull2(st.Queue(name).Flows(ctx, ended))
			defer stop()
			c := &cursor{home: name, next: next}
			if err := c.advance(); err != nil {
				yield(Summary{}, err)
				return
			}
			cursors = append(cursors, c)
		}
		for {
			if cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return !c.more }); len(cursors) == 0 {
				return
			}
			first := slices.MaxFunc(cursors, func(a, b *cursor) int { return a.rank().Compare(b.rank()) })
			if !yield(first.at, nil) {
				return
			}
			if err := first.advance(); err != nil {
				yield(Summary{}, err)
				return
			}
		}
	}
}
