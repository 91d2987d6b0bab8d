package dlq

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// sieve applies a filter to stored tasks, reading no more of each than it must.
type sieve struct {
	filter queue.Filter
	// coarse is the part of the filter that a record answers without its payload
	// and history.
	exact, coarse *queue.Matcher
}

func newSieve(f queue.Filter) (*sieve, error) {
	exact, err := f.Compile()
	if err != nil {
		return nil, err
	}
	rest := f
	rest.Errors, rest.Where = nil, nil
	coarse, err := rest.Compile()
	return &sieve{f, exact, coarse}, err
}

func (s *sieve) describe(q *store.Queue, t *store.DeadTask) queue.Info {
	return sealed.Open(s.exact)(store.Found{Record: &t.Record, Queue: q.Name(), State: store.StateDead, Score: t.Score})
}

// keep returns the tasks that the filter selects.
func (s *sieve) keep(ctx context.Context, q *store.Queue, tasks []*store.DeadTask) ([]*store.DeadTask, error) {
	if !s.filter.Narrows() {
		return tasks, nil
	}
	fails := func(m *queue.Matcher, t *store.DeadTask) bool {
		info := s.describe(q, t)
		return !m.Match(&info)
	}
	if s.filter.Errors != nil || s.filter.Where != nil {
		tasks = slices.DeleteFunc(tasks, func(t *store.DeadTask) bool { return !t.Whole() && fails(s.coarse, t) })
		fill := q.FillHistories
		if s.filter.Where != nil {
			fill = q.Fill
		}
		if err := fill(ctx, records(tasks)...); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(tasks, func(t *store.DeadTask) bool { return fails(s.exact, t) }), nil
}

// batches yields the page's selected tasks in runs that fit in one call. A run
// is good until the next, so that no more than one is ever filled.
func (s *sieve) batches(ctx context.Context, q *store.Queue, page []store.DeadTask) iter.Seq2[[]*store.DeadTask, error] {
	return func(yield func([]*store.DeadTask, error) bool) {
		all := make([]*store.DeadTask, len(page))
		for i := range page {
			all[i] = &page[i]
		}
		for batch := range store.Batches(all, (*store.DeadTask).Size) {
			kept, err := s.keep(ctx, q, batch)
			if (err != nil || len(kept) > 0) && !yield(kept, err) {
				return
			}
			clear(page[:len(batch)])
			page = page[len(batch):]
		}
	}
}

func records(tasks []*store.DeadTask) []*store.Record {
	records := make([]*store.Record, len(tasks))
	for i, t := range tasks {
		records[i] = &t.Record
	}
	return records
}

// span covers a queue from the filter's Since on. A task joins the dead a
// moment after the time of death in its record, or much later across an outage,
// so Until cannot narrow it.
func (s *sieve) span() store.Range {
	return store.Range{State: store.StateDead, Min: max(s.filter.Since.UnixMilli(), 0), PageSize: store.BatchSize}
}

// queues returns the filter's queues, each once.
func (c *Client) queues(ctx context.Context, f queue.Filter) ([]*store.Queue, error) {
	names, err := c.store.Queues(ctx, f.Queues...)
	var queues []*store.Queue
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		queues = append(queues, c.store.Queue(name))
	}
	return queues, err
}

// selection is the tasks that a filter selects among those dead at one moment.
type selection struct {
	*sieve
	parts []*part
	// absent says why, for each id in the filter that names no dead task.
	absent map[string]error
}

// part is a selection's share of one queue.
type part struct {
	*store.Queue
	// span ends at the moment of the selection, on this queue's cluster node.
	span store.Range
	size int
	// named holds the tasks if the filter gives ids.
	named []store.DeadTask
}

func (p *part) before() int64 { return p.span.Max + 1 }

var (
	errNotDead = errors.New("not dead")
	errNoMatch = errors.New("left out by the rest of the filter")
)

func (c *Client) selectDead(ctx context.Context, f queue.Filter) (*selection, error) {
	sieve, err := newSieve(f)
	if err != nil {
		return nil, err
	}
	queues, err := c.queues(ctx, f)
	if err != nil {
		return nil, err
	}
	s := &selection{sieve: sieve}
	for _, q := range queues {
		p := &part{Queue: q, span: sieve.span()}
		if p.size, p.span.Max, err = q.CountDead(ctx, p.span.Min); err != nil {
			return nil, err
		}
		s.parts = append(s.parts, p)
	}
	return s, s.findNamed(ctx)
}

// findNamed looks the filter's ids up, which spares a scan.
func (s *selection) findNamed(ctx context.Context) error {
	ids := slices.Compact(slices.Sorted(slices.Values(s.filter.IDs)))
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
				p.named = append(p.named, l.DeadTask)
				delete(s.absent, ids[i])
			} else if l.Exists() && s.absent[ids[i]] != nil {
				s.absent[ids[i]] = errNotDead
			}
		}
		slices.SortFunc(p.named, func(a, b store.DeadTask) int { return a.Cursor().Compare(b.Cursor()) })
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
				return fmt.Errorf("%w: %q is dead in %q and %q (name one)", queue.ErrAmbiguous, id, other, p.Name())
			}
			home[id] = p.Name()
		}
	}
	return nil
}

// each calls visit with the selected tasks, oldest first within a queue, in
// batches as sieve.batches makes them.
func (s *selection) each(ctx context.Context, visit func(*part, []*store.DeadTask) error) error {
	for _, p := range s.parts {
		pages := p.pages(ctx)
		if s.filter.IDs != nil {
			pages = func(yield func([]store.DeadTask, error) bool) { yield(slices.Clone(p.named), nil) }
		}
		for page, err := range pages {
			if err != nil {
				return err
			}
			for batch, err := range s.batches(ctx, p.Queue, page) {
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

// pages reads ahead, so that Redis fetches one page while the last is decoded.
func (p *part) pages(ctx context.Context) iter.Seq2[[]store.DeadTask, error] {
	return func(yield func([]store.DeadTask, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		fetched := make(chan store.DeadPage, 2)
		var fetchErr error
		go func() {
			defer close(fetched)
			for span, page := p.span, (store.DeadPage{}); !page.Final; {
				if page, fetchErr = p.NextDead(ctx, &span); fetchErr != nil {
					return
				}
				select {
				case fetched <- page:
				case <-ctx.Done():
					fetchErr = ctx.Err()
					return
				}
			}
		}()
		var tasks []store.DeadTask
		for page := range fetched {
			var err error
			if tasks, err = page.Tasks(ctx, tasks); !yield(tasks, err) {
				return
			}
		}
		if fetchErr != nil {
			yield(nil, fetchErr)
		}
	}
}

func (s *selection) count(ctx context.Context) (n int, err error) {
	if s.filter.Narrows() {
		err = s.each(ctx, func(_ *part, tasks []*store.DeadTask) error {
			n += len(tasks)
			return nil
		})
		return n, err
	}
	for _, p := range s.parts {
		n += p.size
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
