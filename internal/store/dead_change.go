package store

import (
	"context"
	"errors"
	"iter"
)

var (
	deadReplayScript = deadScript("dead_replay")
	deadSweepScript  = deadScript("dead_sweep")
	deadPurgeScript  = deadScript("dead_purge")
	deadEditScript   = deadScript("dead_edit")
	deadImportScript = deadScript("dead_import")
)

func deadScript(name string) *script {
	return writeScript(name, "shared/dead")
}

// ErrPresent refuses to import a task a second time.
var ErrPresent = errors.New("its queue has it already")

// Change is what one call did to some dead tasks.
type Change struct {
	Count int
	// Refused says, by ref, why a task was left as it is.
	Refused map[string]error
}

func (q *Queue) change(ctx context.Context, s *script, a args) (Change, error) {
	r, err := q.write(ctx, s, a)
	if r.has("news") {
		_ = q.CatchUp(ctx) // the change stands, and a worker tells its flows otherwise
	}
	return r.change(), err
}

func (r reply) change() Change {
	return Change{Count: int(r.number("count")), Refused: r.refusals()}
}

// deadArgs are what still_dead reads, in shared/dead.lua.
func deadArgs(tasks []*Entry, before int64) args {
	a := append(make(args, 0, 8+len(tasks)), "refs", len(tasks))
	for _, t := range tasks {
		a = append(a, &t.Ref)
	}
	return a.add("before", before)
}

// Batches cuts items into runs that fit in one call: at most BatchSize of them,
// and at most BatchBytes unless it is a single one.
func Batches[T any](items []T, size func(T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(items) > 0 {
			n, bytes := 1, size(items[0])
			for ; n < min(len(items), BatchSize); n++ {
				if bytes += size(items[n]); bytes > BatchBytes {
					break
				}
			}
			if !yield(items[:n]) {
				return
			}
			items = items[n:]
		}
	}
}

// Replay makes a batch of tasks ready, if they have been dead since before the
// given time.
func (q *Queue) Replay(ctx context.Context, tasks []*Entry, before int64) (Change, error) {
	return q.change(ctx, deadReplayScript, deadArgs(tasks, before))
}

// Sweep is Replay for the oldest tasks, up to limit, without reading them.
func (q *Queue) Sweep(ctx context.Context, before int64, limit int) (Change, error) {
	return q.change(ctx, deadSweepScript, args{}.add("before", before).add("limit", limit))
}

// Purge deletes a batch of tasks, if they have been dead since before the given time.
func (q *Queue) Purge(ctx context.Context, tasks []*Entry, before int64) (Change, error) {
	return q.change(ctx, deadPurgeScript, deadArgs(tasks, before))
}

// Drop is Purge for retention: it counts what it deletes, and leaves the queue
// at least keep dead tasks.
func (q *Queue) Drop(ctx context.Context, tasks []*Entry, before int64, keep int) (Change, error) {
	return q.change(ctx, deadPurgeScript, deadArgs(tasks, before).add("keep", keep))
}

// Rewrite stores a batch of filled tasks after Edit, if each has been dead since
// before the given time and is as it was read.
func (q *Queue) Rewrite(ctx context.Context, tasks []*Entry, before int64) (Change, error) {
	var was, records, payloads []string
	for _, t := range tasks {
		e := t.Encode()
		was, records, payloads = append(was, t.stored), append(records, e.record), append(payloads, e.payload)
	}
	return q.change(ctx, deadEditScript, deadArgs(tasks, before).texts("was", was).texts("records", records).texts("payloads", payloads))
}

// Import stores a batch of filled records, with distinct refs, as dead tasks.
func (q *Queue) Import(ctx context.Context, records []*Record) (Change, error) {
	tasks, died := make([]Encoded, len(records)), make([]any, 0, 2*len(records))
	for i, r := range records {
		tasks[i], died = r.Encode(), append(died, &r.Ref, max(r.DiedAt, 0))
	}
	c := q.newCall(deadImportScript, args{}.tasks(tasks).add("died", died...))
	r, err := q.writeCall(ctx, q.entering(c, tasks), nil)
	return r.change(), err
}
