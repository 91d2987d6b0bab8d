package store

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// A replay to another queue is three scripts, joined by two letters, because the
// queues may lie on different cluster nodes. Whoever relays either queue next
// completes one that was cut short.
var (
	deadMoveOutScript = deadScript("dead_move_out")
	deadMoveInScript  = deadScript("dead_move_in")
	deadMoveEndScript = deadScript("dead_move_end")
)

var errNotTaken = errors.New("the other queue has a task with the same id or unique key")

// Move is Replay into another queue. The tasks must fit in one call, filled.
func (q *Queue) Move(ctx context.Context, tasks []*Entry, before int64, to *Queue) (Change, error) {
	c, err := q.change(ctx, deadMoveOutScript, deadArgs(tasks, before).add("queue", to.name))
	if err != nil {
		return c, err
	}
	var sent []string
	for _, t := range tasks {
		if c.Refused[t.Ref] == nil {
			sent = append(sent, t.Ref)
		}
	}
	for _, relay := range []*Queue{q, to} {
		if err := relay.Relay(ctx); err != nil {
			return c, err
		}
	}
	// A worker may have carried the letters, so the outcome is read from what is left.
	looks, err := q.Look(ctx, sent)
	for i := range looks {
		if !looks[i].DeadBefore(before) {
			c.Count++
			continue
		}
		if c.Refused == nil {
			c.Refused = map[string]error{}
		}
		c.Refused[looks[i].Ref] = errNotTaken
	}
	return c, err
}

// carryMove copies the tasks that each letter names to their new queue.
func carryMove(ctx context.Context, d delivery) error {
	for i, l := range d.letters {
		refs := splitRefs(l.body)
		looks, err := d.from.Look(ctx, refs)
		if err != nil {
			return err
		}
		records := make([]*Record, len(looks))
		for j := range looks {
			records[j] = &looks[j].Record
		}
		if err := d.from.Fill(ctx, records...); err != nil {
			return err
		}
		var tasks []Encoded
		for _, r := range records {
			if r.Damage == nil {
				tasks = append(tasks, r.Encode())
			}
		}
		a := args{}.letters(d.sender, d.letters[i:i+1]).add("queue", d.from.name).texts("refs", refs).tasks(tasks)
		if _, err := d.to.writeCall(ctx, d.to.entering(d.to.newCall(deadMoveInScript, a), tasks), nil); err != nil {
			return err
		}
	}
	return nil
}

// carryMoved tells the old queue which tasks the new one took.
func carryMoved(ctx context.Context, d delivery) error {
	for i, l := range d.letters {
		taken, rest, _ := strings.Cut(l.body, " ")
		a := args{}.letters(d.sender, d.letters[i:i+1]).texts("taken", splitRefs(taken)).texts("rest", splitRefs(rest))
		if _, err := d.to.write(ctx, deadMoveEndScript, a); err != nil {
			return err
		}
	}
	return nil
}

// FinishMoves completes the moves among the named queues that were cut short.
func (s *Store) FinishMoves(ctx context.Context, queues []string) error {
	// The first round's letters are answered in the second.
	for _, name := range slices.Concat(queues, queues) {
		if err := s.Queue(name).Relay(ctx); err != nil && !errors.Is(err, ErrNewerFormat) {
			return err
		}
	}
	return nil
}
