package store

import (
	"cmp"
	"context"
	"slices"
)

var (
	deadCountScript = readScript("dead_count")
	deadGetScript   = readScript("dead_get")
)

// CountDead returns how many tasks have died since a time, and the present time
// on the queue's cluster node.
func (q *Queue) CountDead(ctx context.Context, since int64) (count int, now int64, err error) {
	r, err := q.read(ctx, deadCountScript, args{}.add("since", since))
	return int(r.number("count")), r.now, err
}

// DeadPage is dead tasks as Redis sent them. Decoding is a step of its own so
// that it can overlap with the next read.
type DeadPage struct {
	// Final is set if no page follows.
	Final bool

	queue  *Queue
	page   Page
	stored []string
}

// NextDead reads the first page of a range of the dead, which has a PageSize,
// and moves the range past it.
func (q *Queue) NextDead(ctx context.Context, span *Range) (DeadPage, error) {
	page, err := q.page(ctx, *span)
	p := DeadPage{Final: len(page.Refs) < span.PageSize, queue: q, page: page}
	if err != nil || len(page.Refs) == 0 {
		return p, err
	}
	span.After = page.Last
	p.stored, err = q.fields(ctx, "tasks", page.Refs)
	return p, err
}

// DeadTask is a dead task.
type DeadTask struct {
	Record
	// Score is its time in the order of the dead, if the scan asked for it.
	Score  int64
	stored string
}

// Tasks decodes the page into buffer. The records are not filled.
func (p DeadPage) Tasks(ctx context.Context, buffer []DeadTask) ([]DeadTask, error) {
	tasks := slices.Grow(buffer[:0], len(p.page.Refs))[:len(p.page.Refs)]
	clear(tasks)
	var doubtful []string
	for i := range tasks {
		t := &tasks[i]
		t.stored = p.stored[i]
		t.decode(p.page.Refs[i], t.stored)
		if p.page.Scores != nil {
			t.Score = p.page.Scores[i]
		}
		if t.Reason == "" {
			doubtful = append(doubtful, t.Ref)
		}
	}
	if len(doubtful) == 0 {
		return tasks, nil
	}
	// A record that shows no death is damaged, or was replayed between the two
	// reads. Only a look at both at once can tell.
	looks, err := p.queue.Look(ctx, doubtful)
	gone := map[string]bool{}
	for i := range looks {
		gone[looks[i].Ref] = !looks[i].IsDead()
	}
	return slices.DeleteFunc(tasks, func(t DeadTask) bool { return gone[t.Ref] }), err
}

// Looked is a task in any state, or none. Its Score is negative unless it is dead.
type Looked struct{ DeadTask }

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
			l := Looked{DeadTask{Score: -1, stored: item[2]}}
			if l.decode(item[0], item[2]); item[1] != "" {
				l.Score = integer(item[1])
			}
			looks = append(looks, l)
		}
	}
	return looks, nil
}

// Cursor returns where the task stands, if its Score is set.
func (t *DeadTask) Cursor() Cursor { return Cursor{t.Score, t.Ref} }

// Compare orders cursors as Redis orders their tasks.
func (c Cursor) Compare(other Cursor) int {
	return cmp.Or(cmp.Compare(c.At, other.At), cmp.Compare(c.Ref, other.Ref))
}
