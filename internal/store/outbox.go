package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
)

var (
	outboxReadScript  = readScript("outbox_read")
	outboxClearScript = writeScript("outbox_clear")
)

// letter is an effect on another queue; see lua/shared/outbox.lua. Its body is
// small: it names what to carry over, and does not hold it.
type letter struct {
	number int64
	body   string
}

// delivery is a run of letters with one topic, for one queue, in order.
type delivery struct {
	from, to *Queue
	sender   string
	topic    string
	letters  []letter
	// via has the queues whose relays led to this one; see passOn.
	via []*Queue
}

// courier returns what applies letters of a topic. Its script must skip those
// before unseen(), and it may deliver them in several calls, in order.
func courier(topic string) func(context.Context, delivery) error {
	switch topic {
	case "move":
		return carryMove
	case "moved":
		return carryMoved
	case "result":
		return carryResults
	case "flow":
		return carryEvents
	case "flow piece":
		return carryPieces
	case "flow stop":
		return carryStops
	}
	return func(context.Context, delivery) error {
		return fmt.Errorf("%w: a letter about %q", ErrNewerFormat, topic)
	}
}

// letters appends what unseen reads.
func (a args) letters(sender string, letters []letter) args {
	a = append(a.add("sender", sender), "letters", len(letters))
	for _, l := range letters {
		a = append(a, l.number)
	}
	return a
}

// Relay delivers the queue's letters until none is left. Any number of callers
// may run it at once, or stop at any point: each letter takes effect once.
func (q *Queue) Relay(ctx context.Context) error { return q.relay(ctx, math.MaxInt, nil) }

// spareRounds is enough for the answers to a letter, and for what they set off.
const spareRounds = 4

// CatchUp is Relay for a caller that others' letters must not keep: it delivers
// those posted so far, and what follows at once from them.
func (q *Queue) CatchUp(ctx context.Context) error { return q.relay(ctx, spareRounds, nil) }

// relay delivers the letters that it finds, and then up to spare more batches.
func (q *Queue) relay(ctx context.Context, spare int, via []*Queue) error {
	for found := int64(0); spare >= 0; {
		r, err := q.read(ctx, outboxReadScript, args{}.add("limit", BatchSize))
		if err != nil || len(r.items) == 0 {
			return err
		}
		deliveries, last := q.sortLetters(r.items, q.name+"\n"+r.text("born"))
		if found = cmp.Or(found, r.number("posted")); last >= found {
			spare--
		}
		for _, d := range deliveries {
			d.via = via
			if err := courier(d.topic)(ctx, *d); err != nil {
				return fmt.Errorf("carry work from queue %q to %q: %w", q.name, d.to.name, err)
			}
		}
		if _, err := q.write(ctx, outboxClearScript, args{}.add("through", last)); err != nil {
			return err
		}
	}
	return nil
}

// sortLetters groups letters into deliveries, keeping their order for each
// destination, and returns the last number.
func (q *Queue) sortLetters(items []string, sender string) (deliveries []*delivery, last int64) {
	open := map[string]*delivery{}
	for _, item := range items {
		var parts [4]string
		copy(parts[:], strings.SplitN(item, "\n", len(parts)))
		to, topic := cmp.Or(parts[1], q.name), parts[2]
		d := open[to]
		if d == nil || d.topic != topic {
			d = &delivery{from: q, to: q.store.Queue(to), sender: sender, topic: topic}
			open[to], deliveries = d, append(deliveries, d)
		}
		last = integer(parts[0])
		d.letters = append(d.letters, letter{number: last, body: parts[3]})
	}
	return deliveries, last
}
