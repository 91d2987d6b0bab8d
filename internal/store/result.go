package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

var (
	resultReadScript = readScript("result_read")
	resultKeepScript = writeScript("result_keep")
)

// The states of a task that has ended and left a record.
const (
	StateDone      = "done"
	StateCancelled = "cancelled"
)

// ProgressLife is how long a report of progress lasts unless it is made again.
const ProgressLife = time.Minute

// Ending is the record that a task leaves; see lua/features/result.lua.
type Ending struct {
	Ref, ID, Kind, Key, Token, Step string
	State                           string
	Retries, Replays, Cycles        int
	EndedAt                         int64
	Result                          Value
}

func (e *Ending) fields(c *codec) {
	start := c.open()
	c.text(1, &e.Kind)
	c.text(2, &e.Key)
	c.text(3, &e.Token)
	c.text(4, &e.Step)
	c.text(5, &e.State)
	c.int(6, &e.Retries)
	c.int(7, &e.Replays)
	c.int(8, &e.Cycles)
	c.int64(9, &e.EndedAt)
	c.bytes(10, (*string)(&e.Result))
	c.close(start)
}

// ending returns the stored form of the task's record. The ref comes first, where
// a script can read it.
func (r *Record) ending(state string, at int64, result Value) string {
	e := Ending{
		Kind: r.Kind, Key: r.Key, Token: r.Token, Step: string(r.Step), State: state,
		Retries: r.Retries, Replays: r.Replays, Cycles: r.Cycles, EndedAt: at, Result: result,
	}
	c := newCodec(true, "")
	c.out.WriteString(r.Ref)
	e.fields(c)
	return c.written()
}

func parseEnding(id, stored string) (*Ending, error) {
	split := min(len(stored), refLength)
	e := &Ending{ID: id, Ref: stored[:split]}
	c := newCodec(false, stored[split:])
	e.fields(c)
	if err := c.read(); err != nil {
		return nil, fmt.Errorf("the result of task %q is damaged: %w", id, err)
	}
	return e, nil
}

// Found returns what the record still says of the task.
func (e *Ending) Found(queue string) Found {
	r := &Record{Ref: e.Ref, Kind: e.Kind, Token: e.Token, Retries: e.Retries, Replays: e.Replays, Cycles: e.Cycles}
	r.GivenID, r.Key, r.Step = e.ID, e.Key, Address(e.Step)
	return Found{Record: r, Queue: queue, State: e.State, Ending: e}
}

func (q *Queue) resultKey(id string) string { return q.key("result:" + id) }

// entering declares for a call the records that its tasks delete by taking their ids.
func (q *Queue) entering(c *call, tasks []Encoded) *call {
	for i := range tasks {
		if id := tasks[i].givenID; id != "" {
			c.extra = append(c.extra, q.resultKey(id))
		}
	}
	return c
}

// standing reads whether a task is stored, or else the record that it left.
func (q *Queue) standing(ctx context.Context, id string) (reply, error) {
	c := q.newCall(resultReadScript, args{}.add("id", id))
	c.extra = []any{q.resultKey(id)}
	r, err := q.run(ctx, c, nil)
	return r, q.store.explain(err)
}

// Trace is Lookup, but finds a task that has ended by the record that it left, and
// gives a running one its progress.
func (q *Queue) Trace(ctx context.Context, id string) (Found, error) {
	found, err := q.Lookup(ctx, id)
	if err == nil && found.State == StateRunning {
		found.Progress, err = q.progress(ctx, found.Ref)
	}
	if !errors.Is(err, ErrNotFound) {
		return found, err
	}
	r, err := q.standing(ctx, id)
	if err != nil {
		return Found{}, err
	}
	return q.ended(id, r)
}

func (q *Queue) ended(id string, r reply) (Found, error) {
	if len(r.items) == 0 {
		return Found{}, ErrNotFound
	}
	e, err := parseEnding(id, r.items[0])
	if err != nil {
		return Found{}, err
	}
	return e.Found(q.name), nil
}

// Await returns a task once it is dead, or the record that it left. It is
// ErrNotFound if the task is gone without one.
func (q *Queue) Await(ctx context.Context, id string) (found Found, err error) {
	err = q.watch(ctx, "t"+id, func() (sight, error) {
		r, err := q.standing(ctx, id)
		if err == nil && r.has("outbox") {
			if err = q.CatchUp(ctx); err == nil {
				r, err = q.standing(ctx, id)
			}
		}
		switch state := r.text("stored"); {
		case err != nil:
			return over, err
		case state == "":
			found, err = q.ended(id, r)
			return over, err
		case state == StateDead:
			// It may have been replayed, or have ended, since.
			if found, err = q.Lookup(ctx, id); found.State == StateDead || (err != nil && !errors.Is(err, ErrNotFound)) {
				return over, err
			}
			return unannounced, nil
		case r.has("heard"):
			return announced, nil
		default:
			return unannounced, nil
		}
	})
	return found, err
}

// carryResults stores the records of cancelled tasks. A letter has the task's ref,
// the time, a space and the task's record.
func carryResults(ctx context.Context, d delivery) error {
	for letters := range slices.Chunk(d.letters, BatchSize) {
		c := d.to.newCall(resultKeepScript, args{}.letters(d.sender, letters))
		var records []any
		for _, l := range letters {
			split := min(len(l.body), refLength)
			at, stored, _ := strings.Cut(l.body[split:], " ")
			var r Record
			r.decode(l.body[:split], stored)
			key := d.to.resultKey(r.ID())
			c.extra = append(c.extra, key)
			records = append(records, r.ID(), key, r.ending(StateCancelled, integer(at), ""), integer(at)+r.Keep-d.to.store.Now())
		}
		c.args = c.args.add("result", records...)
		if _, err := d.to.writeCall(ctx, c, nil); err != nil {
			return err
		}
	}
	return nil
}

// Progress is how far a running handler says that it is.
type Progress struct {
	Done    int64  `json:"done"`
	Total   int64  `json:"total,omitzero"`
	Message string `json:"message,omitzero"`
}

func (q *Queue) progressKey(ref string) string { return q.key("progress:" + ref) }

// SetProgress stores a running task's progress, or with nil deletes it. It tries once.
func (q *Queue) SetProgress(ctx context.Context, ref string, p *Progress) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if p == nil {
		return q.store.explain(q.store.client.Del(ctx, q.progressKey(ref)).Err())
	}
	encoded, _ := json.Marshal(p) // plain fields
	return q.store.explain(q.store.client.Set(ctx, q.progressKey(ref), encoded, ProgressLife).Err())
}

func (q *Queue) progress(ctx context.Context, ref string) (p Progress, err error) {
	stored, err := q.store.strings(ctx, "mget", q.progressKey(ref))
	if err != nil || stored[0] == "" {
		return p, err
	}
	return p, json.Unmarshal([]byte(stored[0]), &p)
}
