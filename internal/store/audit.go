package store

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
)

var auditScript = readScript("audit", "shared/workers")

// Audit returns what is broken in the queue. It is exact on a busy queue too: the
// counts are compared at one instant, and what looks wrong with a single task is
// reported only if a second walk finds it just so again.
func (q *Queue) Audit(ctx context.Context) ([]string, error) {
	var problems []string
	for _, check := range []func(context.Context) ([]string, error){q.auditCounts, q.auditBreakers, q.auditTasks, q.auditKeys, q.auditFlows, q.auditSteps} {
		found, err := check(ctx)
		if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
	}
	return problems, nil
}

func (q *Queue) auditCounts(ctx context.Context) ([]string, error) {
	r, err := q.overWorkers(ctx, auditScript, nil, q.run)
	return r.all("problem"), q.store.explain(err)
}

// place is where a walk met a task. A task that moves does not come back to the
// same score, place in line or claim.
type place struct {
	state string
	at    int64
}

// doubt is what one walk found odd about a task.
type doubt struct {
	places  []place
	problem string // set if its record is missing or damaged
}

func (q *Queue) auditTasks(ctx context.Context) ([]string, error) {
	doubts, err := q.findDoubts(ctx)
	if err != nil || len(doubts) == 0 {
		return nil, err
	}
	again := map[string][]string{}
	err = q.walk(ctx, func(refs []string, places []place) error {
		for i, ref := range refs {
			if slices.Contains(doubts[ref].places, places[i]) {
				again[ref] = append(again[ref], places[i].state)
			}
		}
		return nil
	})

	var problems []string
	for ref, states := range again {
		if len(states) > 1 {
			problems = append(problems, fmt.Sprintf("task %q is in more than one place: %q", ref, states))
		} else if problem := doubts[ref].problem; problem != "" {
			problems = append(problems, fmt.Sprintf("task %q is %s, and %s", ref, states[0], problem))
		}
	}
	slices.Sort(problems)
	return problems, err
}

func (q *Queue) findDoubts(ctx context.Context) (map[string]doubt, error) {
	// Hashes keep the memory small, and a collision only costs a second look.
	seed, seen, doubts := maphash.MakeSeed(), map[uint64]place{}, map[string]doubt{}
	return doubts, q.walk(ctx, func(refs []string, places []place) error {
		records, err := q.Records(ctx, refs)
		if err != nil {
			return err
		}
		cancelled, err := q.fields(ctx, "cancelled", refs)
		if err != nil {
			return err
		}
		for i, ref := range refs {
			damage := ErrMissing
			if len(records) > 0 && records[0].Ref == ref {
				damage, records = records[0].Damage, records[1:]
			} else if cancelled[i] != "" {
				continue
			}
			hash := maphash.String(seed, ref)
			first, twice := seen[hash]
			seen[hash] = places[i]
			if !twice && damage == nil {
				continue
			}
			d := doubts[ref]
			if d.places = append(d.places, places[i]); twice {
				d.places = append(d.places, first)
			}
			if damage != nil {
				d.problem = damage.Error()
			}
			doubts[ref] = d
		}
		return nil
	})
}

// walk visits the tasks of every state, a page at a time. It reads no more of a
// state than it held at the start, so that producers cannot keep it going.
func (q *Queue) walk(ctx context.Context, visit func(refs []string, places []place) error) error {
	stats, err := q.Stats(ctx)
	if err != nil {
		return err
	}
	for state, left := range map[string]int64{
		StateReady: stats.Ready, StateScheduled: stats.Scheduled, StateRetrying: stats.Retrying,
		StateWaiting: stats.Waiting, StateDead: stats.Dead,
	} {
		for page, err := range q.Pages(ctx, Range{State: state, Scores: true}) {
			if err == nil {
				err = visit(page.Refs, placesAt(state, page.Scores))
			}
			if err != nil {
				return err
			}
			if left -= int64(len(page.Refs)); left <= 0 {
				break
			}
		}
	}
	workers, err := q.Workers(ctx)
	for _, w := range workers {
		places := placesAt(StateRunning+" under lease "+w.ID, w.claims)
		for i := 0; i < len(w.Refs) && err == nil; i += BatchSize {
			end := min(i+BatchSize, len(w.Refs))
			err = visit(w.Refs[i:end], places[i:end])
		}
	}
	return err
}

func placesAt(state string, scores []int64) []place {
	places := make([]place, len(scores))
	for i, at := range scores {
		places[i] = place{state, at}
	}
	return places
}
