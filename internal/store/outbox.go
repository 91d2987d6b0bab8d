package store

import (
	"context"
	"fmt"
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
}

// courier returns what applies letters of a topic. Its script must skip those
// before unseen(), and it may deliver them in several calls, in order.
func courier(topic string) func(context.Context, delivery) error {
	switch topic {
	case "move":
		return carryMove
	case "moved":
		return carryMoved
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
func (q *Queue) Relay(ctx context.Context) error {
	for {
		r, err := q.read(ctx, outboxReadScript, args{}.add("limit", BatchSize))
		if err != nil || len(r.items) == 0 {
			return err
		}
		deliveries, last := q.sortLetters(r.items, q.name+"\n"+r.text("born"))
		for _, d := range deliveries {
			if err := courier(d.topic)(ctx, *d); err != nil {
				return fmt.Errorf("carry work from queue %q to %q: %w", q.name, d.to.name, err)
			}
		}
		if _, err := q.write(ctx, outboxClearScript, args{}.add("through", last)); err != nil {
			return err
		}
	}
}

// sortLetters groups letters into deliveries, keeping their order for each
// destination, and returns the last number.
func (q *Queue) sortLetters(items []string, sender string) (deliveries []*delivery, last int64) {
	open := map[string]*delivery{}
	for _, item := range items {
		var parts [4]string
		copy(parts[:], strings.SplitN(item, "\n", len(parts)))
		to, topic := parts[1], parts[2]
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
