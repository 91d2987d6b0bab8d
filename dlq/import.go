package dlq

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/cause"
	"github.com/reboundq/rebound/internal/jsonl"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// maxLine has room for a payload, its exact form and its original, and a history.
const maxLine = 4 * queue.MaxPayload

// Import stores the tasks of an export as dead tasks, each in its own queue. It
// skips a task that its queue has already, in any state, so it is safe to repeat.
// A bad line, such as one with an unknown field, ends it with an error that names
// the line; all lines before that one are imported.
func (c *Client) Import(ctx context.Context, r io.Reader) (Result, error) {
	in := importer{store: c.store, pending: map[string][]*store.Record{}, seen: map[[2]string]bool{}}
	for lines, err := range jsonl.Batches(ctx, r, maxLine) {
		for _, l := range lines {
			if err = in.add(l.Data); err != nil {
				err = &jsonl.LineError{Line: l.Number, Err: err}
				break
			}
		}
		if err = cmp.Or(in.flush(context.WithoutCancel(ctx)), err); err != nil {
			return in.result, err
		}
	}
	return in.result, nil
}

// importer gathers the lines that arrive together, by queue.
type importer struct {
	store   *store.Store
	pending map[string][]*store.Record
	seen    map[[2]string]bool
	result  Result
}

func (in *importer) add(data []byte) error {
	l, err := parseLine(data)
	if err != nil {
		return err
	}
	r, err := l.record(in.store)
	if err != nil {
		return err
	}
	if ref, id := [2]string{l.Queue, r.Ref}, [2]string{l.Queue, l.ID}; in.seen[ref] || in.seen[id] {
		in.result.skip(l.ID, store.ErrPresent)
	} else {
		in.seen[ref], in.seen[id], in.pending[l.Queue] = true, true, append(in.pending[l.Queue], r)
	}
	return nil
}

func (in *importer) flush(ctx context.Context) error {
	defer clear(in.pending)
	defer clear(in.seen)
	for name, pending := range in.pending {
		for batch := range store.Batches(pending, (*store.Record).Size) {
			change, err := in.store.Queue(name).Import(ctx, batch)
			if err != nil {
				return err
			}
			in.result.Done += change.Count
			for _, r := range batch {
				if why := change.Refused[r.Ref]; why != nil {
					in.result.skip(r.ID(), why)
				}
			}
		}
	}
	return nil
}

// record rebuilds the task. What the line shows in plain counts, so a file may
// be mended by hand.
func (l *line) record(st *store.Store) (*store.Record, error) {
	r := new(store.Record)
	if l.Record != nil {
		var err error
		if r, err = store.ParseBare(string(l.Record)); err != nil {
			return nil, fmt.Errorf("%w (or it is from a newer version of Rebound)", err)
		}
	}
	payload, err := l.payload()
	if err = cmp.Or(l.check(), err); err != nil {
		return nil, err
	}
	r.Kind, r.Binary, r.Headers, r.Original = l.Kind, l.Binary, l.Headers, string(l.Original)
	r.Key, r.Ordered, r.Unique, r.UniqueFor = l.Key, l.Ordered, l.Unique, max(l.UniqueFor, 0)
	r.SetPayload(string(payload))

	// Under another id than it was exported with it is another task, and the ref is not its own.
	exportedID := cmp.Or(r.GivenID, l.Ref)
	r.Ref, r.GivenID = l.ID, ""
	if exportedID == l.ID {
		r.Ref = cmp.Or(l.Ref, l.ID)
	}
	if r.Ref != l.ID || !r.FitsRef(r.Ref) {
		r.GivenID = l.ID
	}
	if !r.FitsRef(r.Ref) {
		r.Ref = st.NewRef(true)
	}
	if l.IdempotencyKey != r.Ref {
		r.Token = l.IdempotencyKey
	}

	history := l.history()
	r.SetHistory(history)
	r.Reason, r.Cause, r.DiedAt = string(cmp.Or(l.Reason, queue.Permanent)), cmp.Or(l.Cause, cause.ID(l.Error)), l.DiedAt.UnixMilli()
	if r.DiedAt <= 0 {
		r.DiedAt = st.Now()
	}
	if l.Record == nil && len(history) > 0 {
		r.Replays = history[len(history)-1].Replay
	}
	return r, nil
}

func (l *line) check() error {
	err := cmp.Or(spec.CheckName(`"id"`, l.ID), spec.CheckName(`"queue"`, l.Queue))
	// A task whose record was damaged has no kind.
	if l.Kind != "" || l.Reason != queue.Undecodable {
		err = cmp.Or(err, spec.CheckName(`"kind"`, l.Kind))
	}
	for field, name := range map[string]string{`"idempotency_key"`: l.IdempotencyKey, `"key"`: l.Key, `"unique"`: l.Unique} {
		if name != "" {
			err = cmp.Or(err, spec.CheckName(field, name))
		}
	}
	if l.Ordered && l.Key == "" {
		err = cmp.Or(err, errors.New(`an ordered task needs a "key"`))
	}
	var f queue.Filter
	if l.Reason != "" {
		f.Reasons = []queue.Reason{l.Reason}
	}
	if l.Cause != "" {
		f.Causes = []string{l.Cause}
	}
	if bad := f.Validate(); bad != nil {
		err = cmp.Or(err, errors.New(strings.TrimPrefix(bad.Error(), queue.ErrBadFilter.Error()+": ")))
	}
	var s spec.Spec
	for name, value := range l.Headers {
		s.Apply(spec.Task, sealed.Open(queue.Header(name, value)))
	}
	for _, a := range l.Attempts {
		if min(a.Number, a.Replay) < 0 || max(a.Number, a.Replay) > math.MaxInt32 {
			err = cmp.Or(err, errors.New(`an attempt's "number" or "replay" is out of range`))
		}
	}
	return cmp.Or(err, s.Err)
}

func (l *line) payload() ([]byte, error) {
	payload := []byte(l.Payload)
	switch {
	case l.Payload == nil:
		return nil, errors.New(`the "payload" is missing`)
	case l.Binary:
		payload = nil
		if json.Unmarshal(l.Payload, &payload) != nil {
			return nil, errors.New(`the binary "payload" is not a string in base64`)
		}
	case l.Exact != nil && bytes.Equal(readable(l.Exact), readable(payload)):
		payload = l.Exact
	}
	if max(len(payload), len(l.Original)) > queue.MaxPayload {
		return nil, errTooLarge
	}
	return payload, nil
}

func (l *line) history() []store.Attempt {
	history := make([]store.Attempt, len(l.Attempts))
	for i, a := range l.Attempts {
		history[i] = store.Attempt{
			Number: a.Number, StartedAt: max(a.StartedAt.UnixMilli(), 0),
			Duration: time.Duration(math.Round(a.DurationMS * float64(time.Millisecond))),
			Worker:   a.Worker, Error: a.Error, Stack: a.Stack, Replay: a.Replay, Reason: a.Reason,
		}
	}
	if len(history) == 0 && l.Error != "" {
		return []store.Attempt{{Number: 1, Error: l.Error, Reason: string(l.Reason)}}
	}
	return history
}
