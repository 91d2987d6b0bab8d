package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/store"
)

const (
	// declareEvery is how often a worker says that it still has a schedule, and
	// declareFor how long that holds.
	declareEvery = 30 * time.Second
	declareFor   = 3 * declareEvery
	// missedAfter is how late a running worker may be for a tick, as in an outage
	// of Redis, before the tick is left to the catch-up.
	missedAfter = time.Minute
	// forgetAfter is how long Redis keeps a schedule that no worker declares.
	forgetAfter = 7 * 24 * time.Hour
)

// ticker fires one schedule for one worker. There is no leader: every worker
// offers each tick, and Redis takes the first offer.
type ticker struct {
	*schedule
	w       *Worker
	queue   *store.Queue
	id      string
	started time.Time
	entry   store.Schedule // as last seen in Redis
}

// startCron fires the worker's schedules until ctx ends.
func (p *pool) startCron(ctx context.Context) {
	tickers := map[*store.Queue][]*ticker{}
	for _, s := range p.schedules {
		t := &ticker{
			schedule: s, w: p.Worker, queue: p.store.Queue(s.Task.Queue()), id: p.store.NewRef(false),
			started: time.UnixMilli(p.store.Now()), entry: store.Schedule{Name: s.Name},
		}
		tickers[t.queue] = append(tickers[t.queue], t)
		p.background.Go(func() { t.run(ctx) })
	}
	for q, own := range tickers {
		p.background.Go(func() { p.forgetSchedules(ctx, q, own) })
	}
}

func (t *ticker) run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		wait, err := t.turn(ctx)
		if err != nil && ctx.Err() == nil {
			t.w.log.Warn("cannot fire a cron schedule, and will try again", zap.String("schedule", t.Name), zap.Error(err))
			wait = min(time.Second<<min(failures, 5), declareEvery)
			failures++
		} else {
			failures = 0
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	t.withdraw(ctx)
}

// turn declares the schedule and fires what is due, and says how long to sleep.
func (t *ticker) turn(ctx context.Context) (time.Duration, error) {
	now := time.UnixMilli(t.w.store.Now())
	entry, ours := t.declare(now.UnixMilli())
	var (
		ticks []time.Time
		tasks []store.Encoded
		more  bool
	)
	if ours {
		bytes := 0
		for _, at := range t.due(time.UnixMilli(entry.Through), now) {
			if more = len(tasks) == store.BatchSize || bytes >= store.BatchBytes; more {
				break
			}
			ticks, tasks = append(ticks, at), append(tasks, t.encode(t.w.store, at))
			bytes += tasks[len(tasks)-1].Size()
			entry.Through, entry.Last = at.UnixMilli(), at.UnixMilli()
		}
	}

	swap, err := t.queue.SwapSchedule(ctx, entry, tasks)
	if err != nil {
		return 0, err
	}
	if t.entry = swap.Schedule; !swap.Done {
		if t.entry.Through >= entry.Through && t.entry.Workers[t.id] > now.Add(2*declareEvery).UnixMilli() {
			return t.untilNext(now), nil // another worker was first, and this one's word still holds
		}
		return 0, nil
	}
	for i, task := range tasks {
		if swap.Refused[task.Ref] != nil {
			t.w.log.Warn("cron tick skipped, since an earlier task is still live", zap.String("schedule", t.Name), zap.Time("tick", ticks[i]))
		}
	}
	if more {
		return 0, nil
	}
	return t.untilNext(now), nil
}

func (t *ticker) untilNext(after time.Time) time.Duration {
	return min(t.ticks.Next(after).Sub(time.UnixMilli(t.w.store.Now())), declareEvery)
}

// declare returns the entry with this worker's word in it, unless a worker that
// started later has put another form there and still stands by it.
func (t *ticker) declare(now int64) (entry store.Schedule, ours bool) {
	entry, started := t.entry, t.started.UnixMilli()
	if entry.Form != t.form {
		// Of two that started in one millisecond, the forms decide.
		if entry.Declared(now) && cmp.Or(cmp.Compare(entry.Started, started), cmp.Compare(entry.Form, t.form)) > 0 {
			return entry, false
		}
		// New times have missed nothing. With the same times, no tick is lost.
		if entry.Expression != t.Schedule || entry.Zone != t.Zone {
			entry.Through = max(entry.Through, now)
		}
		entry.Form, entry.Expression, entry.Zone, entry.Kind = t.form, t.Schedule, t.Zone, t.Task.Kind()
		entry.Workers, entry.Started = nil, 0
	}
	workers := map[string]int64{}
	maps.Copy(workers, entry.Workers)
	maps.DeleteFunc(workers, func(_ string, until int64) bool { return until <= now })
	workers[t.id] = now + declareFor.Milliseconds()
	entry.Workers, entry.Seen, entry.Started = workers, now, max(entry.Started, started)
	return entry, true
}

// due returns the ticks to fire: the catch-up, and every one that this worker was
// there for.
func (t *ticker) due(through, now time.Time) []time.Time {
	missed := slices.MaxFunc([]time.Time{through, t.started, now.Add(-missedAfter)}, time.Time.Compare)
	return append(t.ticks.Latest(through, missed, t.CatchUp), t.ticks.Latest(missed, now, maxCatchUp)...)
}

// withdraw takes back this worker's word, so that a schedule which a deploy
// removes shows as inactive at once. If it fails, the word lapses.
func (t *ticker) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	for {
		entry := t.entry
		entry.Workers = maps.Clone(entry.Workers)
		delete(entry.Workers, t.id)
		swap, err := t.queue.SwapSchedule(ctx, entry, nil)
		if t.entry = swap.Schedule; err != nil || swap.Done {
			return
		}
	}
}

// forgetSchedules removes those of a queue's schedules that nobody has declared
// for a long time. The next worker to start tries again after a failure.
func (p *pool) forgetSchedules(ctx context.Context, q *store.Queue, own []*ticker) {
	schedules, _ := q.Schedules(ctx)
	for _, s := range schedules {
		ours := slices.ContainsFunc(own, func(t *ticker) bool { return t.Name == s.Name })
		if !ours && p.store.Now()-s.Seen > forgetAfter.Milliseconds() {
			s.Form = ""
			_, _ = q.SwapSchedule(ctx, s, nil)
		}
	}
}
