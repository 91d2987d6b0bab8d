package store

import (
	"context"
	"iter"
	"slices"
	"strings"
)

var (
	flowPieceScript = writeScript("flow_piece")
	flowCloseScript = writeScript("flow_close")
)

// eventBatch is the most events in one call. Each may read and move a flow.
const eventBatch = 128

// carryEvents delivers what happened to steps, and their releases.
func carryEvents(ctx context.Context, d delivery) error {
	posted := false
	for letters := range slices.Chunk(d.letters, eventBatch) {
		var ids, bodies []string
		for _, l := range letters {
			e, err := parseEvent(l.body)
			if err != nil {
				return err
			}
			if f, _, _ := e.At.Parse(); f.Home == d.to.name && !slices.Contains(ids, f.ID) {
				ids = append(ids, f.ID)
			}
			bodies = append(bodies, l.body)
		}
		c := d.to.newCall(flowEventsScript, args{}.letters(d.sender, letters).texts("events", bodies))
		c.extra = d.to.flowKeys(ids...)
		r, err := d.to.writeCall(ctx, c, nil)
		if err != nil {
			return err
		}
		posted = r.has("outbox")
	}
	return d.passOn(ctx, posted)
}

// passOn relays what a delivery made its destination post, since that queue may
// have no worker. The delivered letters stay in their outbox until it returns,
// so a crash here leaves the job to the next relay.
func (d delivery) passOn(ctx context.Context, posted bool) error {
	if !posted || d.feed(d.to) {
		return nil
	}
	return d.to.relay(ctx, spareRounds, d.trips)
}

// feed tells the relay of q that q has new letters, and reports whether this
// delivery is part of one.
func (d delivery) feed(q *Queue) bool {
	i := slices.IndexFunc(d.trips, func(t *trip) bool { return t.queue == q })
	if i >= 0 {
		d.trips[i].fed = true
	}
	return i >= 0
}

func pieces(tasks []Encoded) iter.Seq[[]Encoded] {
	return Batches(tasks, func(e Encoded) int { return e.Size() })
}

func (e *Encoded) fields(c *codec) {
	start := c.open()
	c.text(1, &e.Ref)
	c.bytes(2, &e.record)
	c.bytes(3, &e.payload)
	c.text(4, &e.mark)
	c.int64(5, &e.Delay)
	c.int64(6, &e.At)
	c.text(7, &e.givenID)
	c.close(start)
}

func encodePiece(tasks []Encoded) string {
	c := newCodec(true, "")
	c.check(c.enc.EncodeArrayLen(len(tasks)))
	for i := range tasks {
		tasks[i].fields(c)
	}
	return c.written()
}

func decodePiece(stored string) ([]Encoded, error) {
	c := newCodec(false, stored)
	tasks := make([]Encoded, min(c.length(c.dec.DecodeArrayLen()), BatchSize))
	for i := range tasks {
		tasks[i].fields(c)
	}
	return tasks, c.read()
}

// carryPieces brings batches of tasks from their flows' hashes into their queue.
func carryPieces(ctx context.Context, d delivery) error {
	posted := false
	for i, l := range d.letters {
		e, err := parseEvent(l.body)
		if err != nil {
			return err
		}
		f, _, _ := e.At.Parse()
		head, stored, err := d.from.readFlow(ctx, f.ID, "p:"+e.Piece)
		if err != nil {
			return err
		}
		if head.Life != f.Life || head.State != "" || stored[0] == "" {
			posted = true // by whoever delivered it first, perhaps
			continue
		}
		tasks, err := decodePiece(stored[0])
		if err != nil {
			// Without its tasks the flow cannot go on, and the letters behind must.
			if _, err := d.from.store.tell(ctx, f, event{Op: "lost", At: e.At}, ""); err != nil {
				return err
			}
			d.feed(d.from)
			continue
		}
		if !e.Held {
			now := d.to.store.Now()
			for j := range tasks {
				tasks[j].record = stampReleased(tasks[j].record, max(now+tasks[j].Delay, tasks[j].At))
			}
		}
		c := d.to.newCall(flowPieceScript, make(args, 0, 32+4*len(tasks)).letters(d.sender, d.letters[i:i+1]).
			add("home", f.Home).add("at", string(e.At)).flag("held", e.Held).flag("confirm", e.Confirm).tasks(tasks))
		r, err := d.to.writeCall(ctx, d.to.entering(c, tasks), nil)
		if err != nil {
			return err
		}
		posted = r.has("outbox")
		_ = d.from.store.client.HDel(ctx, d.from.flowKey(f.ID), "p:"+e.Piece) // or else it goes with the flow
	}
	return d.passOn(ctx, posted)
}

// carryStops cancels the tasks that flows which ended early have in one queue.
// Every part of it is safe to repeat.
func carryStops(ctx context.Context, d delivery) error {
	// carryPieces passes over the pieces of an ended flow, and another relay's call
	// with one may still be on its way. Once these later letters count as seen, that
	// call does nothing; if it lands first, its tasks are there to be cancelled.
	if _, err := d.to.write(ctx, flowCloseScript, args{}.letters(d.sender, d.letters)); err != nil {
		return err
	}
	for _, l := range d.letters {
		e, err := parseEvent(l.body)
		if err != nil {
			return err
		}
		f, _, _ := e.At.Parse()
		if err := d.to.stopFlow(ctx, f); err != nil {
			return err
		}
		if _, err := d.from.store.tell(ctx, f, event{Op: "stopped", At: e.At, Queue: d.to.name}, ""); err != nil {
			return err
		}
	}
	return d.passOn(ctx, true)
}

func (q *Queue) stopFlow(ctx context.Context, f Flow) error {
	key := q.store.Queue(f.Home).flowKey(f.ID)
	for cursor := uint64(0); ; {
		var rosters []string
		var next uint64
		err := q.store.ask(ctx, func() (err error) {
			rosters, next, err = q.store.client.HScan(ctx, key, cursor, "r:"+f.Life+":*", eventBatch).Result()
			return err
		})
		for i := 1; i < len(rosters) && err == nil; i += 2 {
			if queue, refs, _ := strings.Cut(rosters[i], "\n"); queue == q.name {
				err = q.stopSteps(ctx, splitRefs(refs))
			}
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

func (q *Queue) stopSteps(ctx context.Context, refs []string) error {
	r, err := q.write(ctx, flowCloseScript, args{}.texts("refs", refs))
	if err == nil && len(r.items) > 0 {
		_, err = q.Cancel(ctx, r.items)
	}
	return err
}
