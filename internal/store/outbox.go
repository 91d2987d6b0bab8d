package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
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
	// trips has the relay that makes this delivery, last, and those that led to it.
	trips []*trip
}

// trip is one relay under way.
type trip struct {
	queue *Queue
	// fed is set when a delivery has made the queue post more; see passOn.
	fed bool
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

// spareRounds is how many more batches a caller delivers before it leaves the rest
// to the queue's workers. It is enough for the usual answers to a letter.
const spareRounds = 4

// CatchUp is Relay for a caller that others' letters must not keep: it delivers
// those posted so far, and what follows at once from them. If no worker serves the
// queue, it delivers all that follows from them.
func (q *Queue) CatchUp(ctx context.Context) error { return q.relay(ctx, spareRounds, nil) }

// relay delivers the letters that it finds, and then up to spare more batches. With
// no worker to leave them to, letters that it has set off itself count as found.
func (q *Queue) relay(ctx context.Context, spare int, via []*trip) error {
	own := &trip{queue: q}
	trips := append(slices.Clip(via), own)
	for found := int64(0); spare >= 0 || own.fed; {
		r, err := q.read(ctx, outboxReadScript, args{}.add("limit", BatchSize))
		if err != nil || len(r.items) == 0 {
			return err
		}
		if own.fed && !r.has("served") {
			found, spare = r.number("posted"), max(spare, 0)
		}
		if own.fed = false; spare < 0 {
			break
		}
		deliveries, last := q.sortLetters(r.items, q.name+"\n"+r.text("born"))
		if found = cmp.Or(found, r.number("posted")); last >= found {
			spare--
		}
		for _, d := range deliveries {
			d.trips = trips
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

// Stranded returns how many letters wait in a queue that no worker serves.
func (q *Queue) Stranded(ctx context.Context) (int64, error) {
	r, err := q.read(ctx, outboxReadScript, args{}.add("limit", 1))
	if err != nil || len(r.items) == 0 || r.has("served") {
		return 0, err
	}
	first, _, _ := strings.Cut(r.items[0], "\n")
	return r.number("posted") - integer(first) + 1, nil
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
