package worker

import (
	"cmp"
	"errors"
	"time"

	"github.com/reboundq/rebound/internal/cause"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// conclude decides what follows from a try. failed is nil for a success, and
// cancelled is why the worker cancelled the handler, if it did.
func (p *pool) conclude(t *task, failed *failure, cancelled error) {
	switch {
	case failed == nil:
		t.Outcome, t.event = store.Done, Succeeded
	case errors.Is(cancelled, ErrShutdown):
		t.Outcome, t.event = store.Back, Interrupted
	case errors.Is(cancelled, ErrCancelled):
		t.Outcome, t.event = store.Back, Cancelled // Redis ends it
	default:
		p.fail(t, failed)
	}
	if staged := t.closeStaging(); failed == nil && (staged != nil || t.watched()) {
		p.commit(t, staged)
	}
	t.Payload = "" // a large one need not wait in memory for the outcome to be stored
}

func (p *pool) fail(t *task, failed *failure) {
	settings := t.Or(t.handler.settings)
	t.FirstTry = cmp.Or(t.FirstTry, p.store.Clock(t.since))
	t.Crashes, t.Unhandled = 0, 0
	snooze := failed.advice.Snooze
	delay := settings.Policy.Wait(t.Retries, failed.advice)
	now := p.store.Now()
	elapsed := time.Duration(now-t.FirstTry) * time.Millisecond

	switch limit := settings.Policy.MaxElapsed; {
	case failed.final != "":
		p.bury(t, failed, failed.final)
	case !snooze && !t.probe && t.Retries+1 >= settings.Tries:
		p.bury(t, failed, queue.Exhausted)
	case limit > 0 && delay > limit-elapsed:
		p.bury(t, failed, queue.Elapsed)
	case snooze:
		t.postpone(store.Later, Snoozed, delay, now)
	case t.probe:
		p.failProbe(t, failed, delay, now)
	default:
		p.remember(t, failed, "")
		t.Retries++
		t.postpone(store.Retry, RetryScheduled, delay, now)
	}
}

func (t *task) postpone(outcome store.Outcome, event EventType, delay time.Duration, now int64) {
	t.Outcome, t.event, t.Delay = outcome, event, delay
	t.ReadyAt = now + store.Millis(delay)
	t.Rewrite()
}

// bury sends a task to the dead-letter queue.
func (p *pool) bury(t *task, failed *failure, reason queue.Reason) {
	p.remember(t, failed, reason)
	t.Outcome, t.event = store.Dead, Dead
	t.Reason, t.Cause, t.DiedAt = string(reason), cause.ID(store.CleanText(failed.text)), p.store.Now()
	if t.handler != nil {
		t.Applied = t.Or(t.handler.settings)
	}
	t.Rewrite()
}

// remember adds a failure to the task's history.
func (p *pool) remember(t *task, failed *failure, reason queue.Reason) {
	t.failure = failed
	t.AddAttempt(store.Attempt{
		Number: t.number, StartedAt: p.store.Clock(t.since), Duration: t.ran, Worker: p.config.Name,
		Error: failed.text, Stack: failed.stack, Reason: string(reason),
	})
}
