package store

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Staged is what a handler leaves to be committed with its success.
type Staged struct {
	Result Value
	// Branch is what conditions compare of the result, as canonical JSON.
	Branch string
	// Keep is how many milliseconds the task's record stays, or 0 for none.
	Keep int64
	// Children are the tasks that a step adds, by queue.
	Children map[string][]Encoded
	// Again is set if the task goes on to a cycle with the payload Next.
	Again bool
	Next  string
}

// effects is what an outcome brings besides its task's change of state.
type effects struct {
	record string // of the task's end, kept for keep milliseconds
	keep   int64
	// payload is that of the next cycle, if it lies apart.
	payload string
	// event and result are for the task's flow.
	event  event
	result Value
	child  bool
}

// size counts a step's event as the bytes that would hold Redis as long.
func (e *effects) size() int {
	size := len(e.record) + len(e.payload) + len(e.result)
	switch {
	case e.event.At == "":
		return size
	case e.child:
		return size + BatchBytes/BatchSize
	default:
		return size + BatchBytes/eventBatch
	}
}

// Stage makes a task's outcome commit what its handler staged. It first stores in
// the task's flow, in bounded calls, whatever is too large to go with an outcome.
// After an error the task is unchanged, and Stage may be called again.
func (q *Queue) Stage(ctx context.Context, t *Claimed, s *Staged) error {
	e := new(effects)
	if t.Step != "" && (!s.Again || len(s.Children) > 0) {
		if err := q.stageStep(ctx, t.Step, s, e); err != nil {
			return err
		}
	}
	if s.Again {
		t.nextCycle(s.Next, q.store.NewRef(false))
		if t.payloadApart > 0 {
			e.payload = s.Next
		}
	} else if s.Keep > 0 {
		e.record, e.keep = t.ending(StateDone, q.store.Now(), s.Result), s.Keep
	}
	t.effects = e
	return nil
}

// nextCycle gives the task new work: another payload, another idempotency key
// and all its retries.
func (r *Record) nextCycle(payload, token string) {
	r.Original, r.Edits = "", 0
	r.SetPayload(payload)
	r.Cycles++
	r.Token, r.Retries, r.FirstTry, r.Crashes, r.Unhandled = token, 0, 0, 0, 0
}

func (q *Queue) stageStep(ctx context.Context, at Address, s *Staged, e *effects) (err error) {
	f, step, child := at.Parse()
	e.event, e.child = event{Op: "done", At: at}, child
	if !s.Again {
		e.event.N, e.event.Branch = 1, s.Branch
		if e.result, err = q.store.inline(ctx, f, s.Result); err != nil {
			return err
		}
	}
	if len(s.Children) == 0 {
		return nil
	}
	for _, queue := range slices.Sorted(maps.Keys(s.Children)) {
		// The name is that of a child, so trying again overwrites the same fields.
		tasks := s.Children[queue]
		run := spawn{At: f.Address(step, true), Queue: queue, Name: tasks[0].Ref, Tasks: len(tasks)}
		for batch := range pieces(tasks) {
			run.Pieces++
			name := run.Name + ":" + strconv.Itoa(run.Pieces)
			roster, refs := f.roster(name, queue, batch)
			if err := q.store.stage(ctx, f, "p:"+name, encodePiece(batch), roster, refs); err != nil {
				return err
			}
		}
		e.event.Spawn = append(e.event.Spawn, run)
	}
	return nil
}

// packLimit is the size at which a pack is full, so that letters stay small.
const packLimit = 2 << 10

// appendPacked adds a child's result to a pack: its ref, a length and the value.
func appendPacked(pack []byte, ref string, v Value) []byte {
	return append(binary.AppendUvarint(append(pack, ref...), uint64(len(v))), v...)
}

// report is one event of an exchange, which may speak for many children of a step.
type report struct {
	event
	data []byte
}

// addEffects adds to an exchange the arguments that features/result.lua and
// features/flow.lua read, and the keys that they use.
func (q *Queue) addEffects(c *call, tasks []*Claimed) {
	var (
		records, payloads []any
		ended             []string
		reports           []*report
		packing           map[Address]*report
	)
	for _, t := range tasks {
		e := t.effects
		if e == nil {
			continue
		}
		if e.record != "" {
			key := q.resultKey(t.ID())
			c.extra, records, ended = append(c.extra, key), append(records, key, &e.record, e.keep), append(ended, "t"+t.ID())
		}
		if e.payload != "" {
			payloads = append(payloads, &t.Ref, &e.payload)
		}
		switch open := packing[e.event.At]; {
		case e.event.At == "":
		case !e.child:
			reports = append(reports, &report{e.event, []byte(e.result)})
		case open != nil && e.event.Spawn == nil && len(open.data) < packLimit:
			open.N++
			open.data = appendPacked(open.data, t.Ref, e.result)
		default:
			open = &report{e.event, appendPacked(nil, t.Ref, e.result)}
			if reports = append(reports, open); packing == nil {
				packing = map[Address]*report{}
			}
			if e.event.N > 0 {
				packing[e.event.At] = open
			}
		}
	}
	if len(ended) > 0 {
		c.args = c.args.add("result", records...).add("ended", strings.Join(ended, "\n"))
	}
	c.args = c.args.add("payloads", payloads...)
	q.addReports(c, reports)
}

func (q *Queue) addReports(c *call, reports []*report) {
	var (
		events []any
		ids    []string
	)
	for _, r := range reports {
		f, _, _ := r.At.Parse()
		if f.Home == q.name {
			f.Home, ids = "", append(ids, f.ID)
		}
		events = append(events, f.Home, r.encode(string(r.data)))
	}
	if c.args = c.args.add("flow", events...); len(ids) > 0 {
		c.extra = append(c.extra, q.flowKeys(slices.Compact(ids)...)...)
	}
}
