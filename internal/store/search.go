package store

import (
	"context"
	"iter"
	"slices"
)

// Depth is how much of a task has been read.
type Depth int

// The depths, each of which includes those before it.
const (
	RecordOnly Depth = iota
	WithHistory
	WithPayload
)

// Search is a filter as the store applies it, reading no more of a task than it must.
type Search struct {
	// Queues and IDs are sorted and distinct, and nil for all.
	Queues, IDs []string
	// Since is the earliest time of death that it can select.
	Since int64
	// Selects tests a task as far as it has been read. It is nil to select all.
	Selects func(Found, Depth) bool
	// Needs is the depth at which Selects gives its last word.
	Needs Depth
}

// Span covers the tasks in a state that the search can select. A task joins the
// dead a moment after the time of death in its record, or much later across an
// outage, so only the start of a time range narrows it.
func (s *Search) Span(state string) Range {
	span := Range{State: state, PageSize: BatchSize}
	if state == StateDead {
		span.Min = max(s.Since, 0)
	}
	return span
}

func (q *Queue) found(state string, e *Entry) Found {
	return Found{Record: &e.Record, Queue: q.name, State: state, Score: e.Score, Worker: e.Worker}
}

// Batches yields the page's selected tasks, read to at least the given depth, in
// runs that fit in one call. A run is good until the next, so that no more than
// one is ever filled.
func (s *Search) Batches(ctx context.Context, q *Queue, state string, page []Entry, depth Depth) iter.Seq2[[]*Entry, error] {
	return func(yield func([]*Entry, error) bool) {
		all := make([]*Entry, len(page))
		for i := range page {
			all[i] = &page[i]
		}
		for batch := range Batches(all, (*Entry).Size) {
			kept, err := s.keep(ctx, q, state, batch, max(depth, s.Needs))
			if (err != nil || len(kept) > 0) && !yield(kept, err) {
				return
			}
			clear(page[:len(batch)])
			page = page[len(batch):]
		}
	}
}

func (s *Search) keep(ctx context.Context, q *Queue, state string, entries []*Entry, depth Depth) (_ []*Entry, err error) {
	// An early look is worth its cost only where it can spare a read.
	sift := func(read Depth) {
		if s.Selects != nil {
			entries = slices.DeleteFunc(entries, func(e *Entry) bool {
				return (read == depth || !e.Whole()) && !s.Selects(q.found(state, e), read)
			})
		}
	}
	sift(RecordOnly)
	if depth == RecordOnly {
		return entries, nil
	}
	if depth == WithHistory || s.Needs >= WithHistory {
		if err := q.FillHistories(ctx, recordsOf(entries)...); err != nil {
			return nil, err
		}
		sift(WithHistory)
	}
	if depth == WithPayload {
		entries, err = q.fillEntries(ctx, entries)
		sift(WithPayload)
	}
	return entries, err
}
