package dlq

import (
	"context"
	"errors"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// selection is the tasks that a filter selects among those dead at one moment.
type selection struct {
	filter queue.Filter
	search *store.Search
	parts  []*part
	// absent says why, for each id in the filter that names no dead task.
	absent map[string]error
}

// part is a selection's share of one queue.
type part struct {
	*store.Queue
	// span ends at the moment of the selection, on this queue's cluster node.
	span   store.Range
	census store.Census
	// named holds the tasks if the filter gives ids.
	named []store.Entry
}

func (p *part) before() int64 { return p.span.Max + 1 }

var (
	errNotDead = errors.New("not dead")
	errNoMatch = errors.New("left out by the rest of the filter")
)

func (c *Client) selectDead(ctx context.Context, f queue.Filter) (*selection, error) {
	search, err := sealed.Tools(c.queue).Search(f)
	if err != nil {
		return nil, err
	}
	s := &selection{filter: f, search: search}
	names, err := c.store.Queues(ctx, s.search.Queues...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		p := &part{Queue: c.store.Queue(name), span: s.search.Span(store.StateDead)}
		if p.census, err = p.CountDead(ctx, p.span.Min); err != nil {
			return nil, err
		}
		p.span.Max = p.census.Now
		s.parts = append(s.parts, p)
	}
	return s, s.findNamed(ctx)
}

// narrows reports whether the filter can leave out any task of its queues.
func (s *selection) narrows() bool { return s.search.Selects != nil }

// findNamed looks the filter's ids up, which spares a scan.
func (s *selection) findNamed(ctx context.Context) error {
	ids := s.search.IDs
	s.absent = map[string]error{}
	for _, id := range ids {
		s.absent[id] = queue.ErrNotFound
	}
	for _, p := range s.parts {
		looks, err := p.Look(ctx, ids)
		if err != nil {
			return err
		}
		for i, l := range looks {
			if l.DeadBefore(p.before()) && l.ID() == ids[i] {
				p.named = append(p.named, l.Entry)
				delete(s.absent, ids[i])
			} else if l.Exists() && s.absent[ids[i]] != nil {
				s.absent[ids[i]] = errNotDead
			}
		}
		slices.SortFunc(p.named, func(a, b store.Entry) int { return a.Cursor().Compare(b.Cursor()) })
	}
	return nil
}

// checkUnambiguous refuses an id that is dead in two queues, unless both were named.
func (s *selection) checkUnambiguous() error {
	if s.filter.Queues != nil {
		return nil
	}
	home := map[string]string{}
	for _, p := range s.parts {
		for i := range p.named {
			id := p.named[i].ID()
			if other, found := home[id]; found {
				return ambiguous(id, other, p.Name())
			}
			home[id] = p.Name()
		}
	}
	return nil
}

// each calls visit with the selected tasks, oldest first within a queue, in
// batches as store.Search.Batches makes them.
func (s *selection) each(ctx context.Context, depth store.Depth, visit func(*part, []*store.Entry) error) error {
	for _, p := range s.parts {
		pages := p.Entries(ctx, p.span)
		if s.filter.IDs != nil {
			pages = func(yield func([]store.Entry, error) bool) { yield(slices.Clone(p.named), nil) }
		}
		for page, err := range pages {
			if err != nil {
				return err
			}
			for batch, err := range s.search.Batches(ctx, p.Queue, store.StateDead, page, depth) {
				if err == nil {
					err = visit(p, batch)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *selection) count(ctx context.Context) (n int, err error) {
	if s.narrows() {
		err = s.each(ctx, store.RecordOnly, func(_ *part, tasks []*store.Entry) error {
			n += len(tasks)
			return nil
		})
		return n, err
	}
	for _, p := range s.parts {
		n += p.census.Dead
	}
	return n, nil
}

// Count returns how many dead tasks the filter selects.
func (c *Client) Count(ctx context.Context, f queue.Filter) (int, error) {
	s, err := c.selectDead(ctx, f)
	if err != nil {
		return 0, err
	}
	return s.count(ctx)
}
