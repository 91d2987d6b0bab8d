package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
)

var (
	deadCountScript = readScript("dead_count")
	deadGetScript   = readScript("dead_get")
)

// Entry is a task that a walk has met.
type Entry struct {
	Record
	// Score and Worker are as in Found, where the walk asks for them.
	Score  int64
	Worker string
	stored string
}

// Cursor returns where the task stands, if its Score is set.
func (e *Entry) Cursor() Cursor { return Cursor{e.Score, e.Ref} }

// Compare orders cursors as Redis orders their tasks.
func (c Cursor) Compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.At, other.At), cmp.Compare(c.Ref, other.Ref))
}

func (e *Entry) read(ref, stored string) {
	e.Record, e.stored = Record{}, stored
	e.decode(ref, stored)
}

// entryPage is tasks as Redis sent them.
type entryPage struct {
	queue  *Queue
	state  string
	page   Page
	stored []string
}

func (q *Queue) fetchEntries(ctx context.Context, state string, page Page) (p entryPage, err error) {
	p = entryPage{queue: q, state: state, page: page}
	if len(page.Refs) > 0 {
		p.stored, err = q.fields(ctx, "tasks", page.Refs)
	}
	return p, err
}

// Entries walks a range to its end. The records are not filled, and a page is
// good until the next. Reading refs, reading records and decoding them overlap,
// which keeps Redis and the caller both at work.
func (q *Queue) Entries(ctx context.Context, span Range) iter.Seq2[[]Entry, error] {
	return func(yield func([]Entry, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		fetched := ahead(func(yield func(entryPage, error) bool) {
			for page, err := range ahead(q.Pages(ctx, span)) {
				var p entryPage
				if err == nil {
					p, err = q.fetchEntries(ctx, span.State, page)
				}
				if !yield(p, err) || err != nil {
					return
				}
			}
		})
		var entries []Entry
		for page, err := range fetched {
			if err == nil {
				entries, err = page.decode(ctx, entries)
			}
			if !yield(entries, err) {
				return
			}
		}
	}
}

// ahead runs a sequence in a goroutine of its own, a step before its reader.
func ahead[T any](sequence iter.Seq2[T, error]) iter.Seq2[T, error] {
	type step struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		steps, stop := make(chan step, 1), make(chan struct{})
		defer close(stop)
		go func() {
			defer close(steps)
			for value, err := range sequence {
				select {
				case steps <- step{value, err}:
				case <-stop:
					return
				}
			}
		}()
		for s := range steps {
			if !yield(s.value, s.err) {
				return
			}
		}
	}
}

// decode reads the page into buffer, and leaves out tasks that have just moved on.
func (p entryPage) decode(ctx context.Context, buffer []Entry) ([]Entry, error) {
	entries := slices.Grow(buffer[:0], len(p.page.Refs))[:len(p.page.Refs)]
	var doubtful []string
	for i := range entries {
		e := &entries[i]
		if e.read(p.page.Refs[i], p.stored[i]); p.page.Scores != nil {
			e.Score = p.page.Scores[i]
		}
		if e.Reason == "" && p.state == StateDead {
			doubtful = append(doubtful, e.Ref)
		}
	}
	if p.state != StateDead {
		return slices.DeleteFunc(entries, func(e Entry) bool { return e.stored == "" }), nil
	}
	if len(doubtful) == 0 {
		return entries, nil
	}
	// A record that shows no death is damaged, or was replayed between the two
	// reads. Only a look at both at once can tell.
	looks, err := p.queue.Look(ctx, doubtful)
	gone := map[string]bool{}
	for i := range looks {
		gone[looks[i].Ref] = !looks[i].IsDead()
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return gone[e.Ref] }), err
}

// fillEntries is Fill for tasks that nobody holds, and which may therefore be
// edited or end between the reads. It returns those that are still there.
func (q *Queue) fillEntries(ctx context.Context, entries []*Entry) ([]*Entry, error) {
	for partial := entries; ; {
		partial = slices.DeleteFunc(slices.Clone(partial), (*Entry).Whole)
		if len(partial) == 0 {
			return entries, nil
		}
		refs := make([]string, len(partial))
		for i, e := range partial {
			refs[i] = e.Ref
		}
		if err := q.Fill(ctx, recordsOf(partial)...); err != nil {
			return nil, err
		}
		again, err := q.fields(ctx, "tasks", refs)
		if err != nil {
			return nil, err
		}
		for i, e := range partial {
			if again[i] == "" {
				entries = slices.DeleteFunc(entries, func(other *Entry) bool { return other == e })
			}
			if again[i] != e.stored {
				e.read(e.Ref, again[i])
			}
		}
	}
}

func recordsOf(entries []*Entry) []*Record {
	records := make([]*Record, len(entries))
	for i, e := range entries {
		records[i] = &e.Record
	}
	return records
}

// Census is a count of a queue's dead.
type Census struct {
	Dead int
	// Now is the time of the count, on the queue's cluster node.
	Now int64
	// Imports and Cancels are totals, which show that a task has come by the one or
	// gone by the other since an earlier census.
	Imports, Cancels int64
}

// CountDead counts the tasks that have died since a time.
func (q *Queue) CountDead(ctx context.Context, since int64) (Census, error) {
	r, err := q.read(ctx, deadCountScript, args{}.add("since", since))
	return Census{int(r.number("count")), r.now, r.number("imports"), r.number("cancels")}, err
}

// Looked is a task in any state, or none. Its Score is negative unless it is dead.
type Looked struct{ Entry }

// IsDead reports whether the task is dead, and not on its way to another queue.
func (l *Looked) IsDead() bool { return l.Score >= 0 }

// DeadBefore reports whether the task has been dead since before the given time.
func (l *Looked) DeadBefore(at int64) bool { return l.IsDead() && l.Score < at }

// Exists reports whether the queue has the task.
func (l *Looked) Exists() bool { return l.stored != "" || l.IsDead() }

// Look reads the tasks with the given ids or refs, in order. They are not filled.
func (q *Queue) Look(ctx context.Context, ids []string) ([]Looked, error) {
	looks := make([]Looked, 0, len(ids))
	for batch := range slices.Chunk(ids, BatchSize) {
		r, err := q.read(ctx, deadGetScript, args{}.texts("ids", batch))
		if err != nil {
			return nil, err
		}
		for item := range slices.Chunk(r.items, 3) {
			l := Looked{Entry{Score: -1}}
			if l.read(item[0], item[2]); item[1] != "" {
				l.Score = integer(item[1])
			}
			looks = append(looks, l)
		}
	}
	return looks, nil
}
