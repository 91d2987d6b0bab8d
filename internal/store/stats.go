package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

var statsScript = readScript("stats")

// Totals count outcomes.
type Totals struct{ Succeeded, Retried, Died int64 }

// Stats is a queue at one instant.
type Stats struct {
	Ready, Running, Scheduled, Retrying, Waiting, Dead int64
	// Records is how many tasks are stored, in any state.
	Records int64
	// Dropped is how many dead tasks retention has deleted.
	Dropped int64
	// OldestReady is how long the task at the head of the list has been due.
	OldestReady time.Duration
	Paused      bool
	Limits      Limits
	Totals
}

// Stats counts the queue's tasks.
func (q *Queue) Stats(ctx context.Context) (Stats, error) {
	r, err := q.read(ctx, statsScript, nil)
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{
		Ready: r.number(StateReady), Running: r.number(StateRunning), Scheduled: r.number(StateScheduled),
		Retrying: r.number(StateRetrying), Waiting: r.number(StateWaiting), Dead: r.number(StateDead),
		Records: r.number("records"), Paused: r.has("pause"), Dropped: r.number("dropped"),
		Limits:    r.limits(),
		Succeeded: r.number("done"), Retried: r.number("retried"), Died: r.number("died"),
	}
	if len(r.items) == 2 {
		var oldest Record
		oldest.decode(r.items[0], r.items[1])
		if since := oldest.ReadySince(r.number("replayed")); since > 0 {
			stats.OldestReady = time.Duration(max(r.now-since, 0)) * time.Millisecond
		}
	}
	return stats, nil
}

// Minute is the outcomes of the minute that starts at Start.
type Minute struct {
	Start int64
	Totals
}

// Minutes returns the last day's worth of minutes in which anything ended,
// oldest first.
func (q *Queue) Minutes(ctx context.Context) ([]Minute, error) {
	samples, err := q.store.strings(ctx, "lrange", q.key("samples"), 0, -1)
	if err != nil {
		return nil, err
	}
	stats, err := q.Stats(ctx)
	if err != nil {
		return nil, err
	}
	minutes := make([]Minute, len(samples))
	end := stats.Totals
	for i := len(samples) - 1; i >= 0; i-- {
		var n [4]int64
		for j, field := range strings.SplitN(samples[i], " ", len(n)) {
			n[j] = integer(field)
		}
		minutes[i] = Minute{n[0] * time.Minute.Milliseconds(), Totals{end.Succeeded - n[1], end.Retried - n[2], end.Died - n[3]}}
		end = Totals{n[1], n[2], n[3]}
	}
	return minutes, nil
}

// CheckFormat returns ErrNewerFormat for a queue that this version cannot read.
// It tries once, and has no other error: Redis may be back soon.
func (q *Queue) CheckFormat(ctx context.Context) error {
	if _, err := q.attempt(ctx, q.newCall(statsScript, nil), time.Second); errors.Is(err, ErrNewerFormat) {
		return err
	}
	return nil
}
