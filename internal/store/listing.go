package store

import (
	"context"
	"errors"
	"slices"
)

// Bookmark is the last task that a listing has given. The zero value is its start.
type Bookmark struct {
	Cursor
	Queue string
}

// Listing is the tasks in one state that a search selects, over all its queues.
// The dead come latest first, and the ready queue by queue, in line. The rest
// come by score, and running ones by ref.
type Listing struct {
	*Search
	State string
	After Bookmark
}

// stream is one queue's side of a listing.
type stream struct {
	queue *Queue
	span  Range
	ended bool
	// page holds what has been read and not yet merged, in order.
	page []Entry
}

// List calls visit with each task of the listing, filled, until it returns false.
func (s *Store) List(ctx context.Context, l Listing, visit func(Found) bool) error {
	names, err := s.Queues(ctx, l.Queues...)
	if err != nil {
		return err
	}
	var streams []*stream
	for _, name := range names {
		after := l.After.Cursor
		if l.State == StateReady && name != l.After.Queue {
			if after = (Cursor{}); name < l.After.Queue {
				continue
			}
		}
		st, err := l.open(ctx, s.Queue(name), after, max(BatchSize/len(names), 32))
		if err != nil {
			return err
		}
		streams = append(streams, st)
	}
	for {
		q, run, err := l.nextRun(ctx, streams)
		if run == nil {
			return err
		}
		for batch, err := range l.Batches(ctx, q, l.State, run, WithPayload) {
			if err != nil {
				return err
			}
			for _, e := range batch {
				if own := *e; !visit(q.found(l.State, &own)) {
					return nil
				}
			}
		}
	}
}

// order compares two places in the listing.
func (l *Listing) order(a, b Cursor) int {
	if l.State == StateDead {
		return b.Compare(a)
	}
	return a.Compare(b)
}

func (l *Listing) open(ctx context.Context, q *Queue, after Cursor, pageSize int) (_ *stream, err error) {
	s := &stream{queue: q, span: l.Span(l.State), ended: true}
	switch {
	case l.State == StateRunning:
		s.page, err = q.running(ctx)
	case l.IDs != nil:
		s.page, err = q.named(ctx, l.State, l.IDs)
	default:
		s.span.After, s.span.Reverse, s.span.Scores, s.span.PageSize = after, l.State == StateDead, true, pageSize
		s.ended = false
	}
	s.page = slices.DeleteFunc(s.page, func(e Entry) bool { return after.Ref != "" && l.order(e.Cursor(), after) <= 0 })
	slices.SortFunc(s.page, func(a, b Entry) int { return l.order(a.Cursor(), b.Cursor()) })
	return s, err
}

// running reads the tasks that workers hold, of which there are about as many
// as they have slots.
func (q *Queue) running(ctx context.Context) ([]Entry, error) {
	workers, err := q.Workers(ctx)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	seen := map[string]bool{}
	for _, w := range workers {
		looks, err := q.Look(ctx, w.Refs)
		if err != nil {
			return nil, err
		}
		for _, l := range looks {
			if l.Exists() && !l.IsDead() && !seen[l.Ref] {
				seen[l.Ref], l.Score, l.Worker = true, 0, w.Name
				entries = append(entries, l.Entry)
			}
		}
	}
	return entries, nil
}

// named looks ids up, which spares a walk.
func (q *Queue) named(ctx context.Context, state string, ids []string) ([]Entry, error) {
	looks, err := q.Look(ctx, ids)
	var entries []Entry
	for i, l := range looks {
		if !l.Exists() || l.ID() != ids[i] || l.IsDead() != (state == StateDead) {
			continue
		}
		if state != StateDead {
			found, err := q.Lookup(ctx, l.Ref)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
			if l.Score = found.Score; found.State != state {
				continue
			}
		}
		entries = append(entries, l.Entry)
	}
	return entries, err
}

func (s *stream) refill(ctx context.Context) error {
	for len(s.page) == 0 && !s.ended {
		page, err := s.queue.page(ctx, s.span)
		if err != nil {
			return err
		}
		s.span.After, s.ended = page.Last, len(page.Refs) < s.span.PageSize
		fetched, err := s.queue.fetchEntries(ctx, s.span.State, page)
		if err != nil {
			return err
		}
		if s.page, err = fetched.decode(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

// nextRun takes from one stream the tasks that come before all that the others have.
func (l *Listing) nextRun(ctx context.Context, streams []*stream) (*Queue, []Entry, error) {
	var first, second *stream
	leads := func(a *Entry, b *stream) bool { return b == nil || l.order(a.Cursor(), b.page[0].Cursor()) < 0 }
	for _, s := range streams {
		if first != nil && l.State == StateReady {
			break
		}
		if err := s.refill(ctx); err != nil {
			return nil, nil, err
		}
		switch {
		case len(s.page) == 0:
		case leads(&s.page[0], first):
			first, second = s, first
		case leads(&s.page[0], second):
			second = s
		}
	}
	if first == nil {
		return nil, nil, nil
	}
	n := 1
	for n < len(first.page) && leads(&first.page[n], second) {
		n++
	}
	run := first.page[:n]
	first.page = first.page[n:]
	return first.queue, run, nil
}
