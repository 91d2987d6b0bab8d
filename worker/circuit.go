package worker

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// circuitSlack is how long past its end a breaker is believed without news of it.
// Redis does not say when it forgets one.
const circuitSlack = time.Minute

// maxBreakers is how many breakers one call reports to. Each costs Redis far more
// than a task does.
const maxBreakers = 128

// circuits is what a feed knows of its queue's breakers. It holds only those that
// are tripped or have failures, so a healthy kind costs a look at an empty map. It
// is guarded by pool.mu.
type circuits struct {
	known map[store.BreakerName]*circuit
	swept int64 // when, on Redis's clock
}

// circuit is a breaker as Redis last told of it, and what has happened here since.
type circuit struct {
	store.Breaker
	// unstored counts the verdicts that Redis has not confirmed. streak is the
	// failures in a row with those included, so that the worker stops by itself
	// without waiting for a call.
	unstored, streak int
}

func (c *circuits) get(name store.BreakerName) *circuit {
	if c.known == nil {
		c.known = map[store.BreakerName]*circuit{}
	}
	if c.known[name] == nil {
		c.known[name] = &circuit{Name: name, State: store.BreakerClosed}
	}
	return c.known[name]
}

// hasBreaker reports whether any handler has a breaker.
func (w *Worker) hasBreaker() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.handlers)), func(h *handler) bool { return h.parking != nil })
}

// parks decides whether a task waits for its breaker, and if so sets its outcome.
// Otherwise the task may run, perhaps as a probe.
func (c *circuits) parks(t *task) bool {
	t.probe = false
	if len(c.known) == 0 || t.handler == nil || t.handler.parking == nil {
		return false
	}
	b := c.known[t.BreakerName()]
	if b == nil {
		return false
	}
	t.probe = slices.Contains(b.Probes, t.Ref)
	passes := b.State == store.BreakerClosed || (b.State == store.BreakerRamping && t.Ref <= b.UpTo)
	if tripping := b.unstored > 0 && b.streak >= t.handler.parking.Settings.Threshold; t.probe || (passes && !tripping) {
		return false
	}
	t.Outcome, t.event, t.Breaker = store.Park, Parked, t.handler.parking
	return true
}

// failProbe puts back a probe that failed, using no retry. One that was told how
// long to wait does so first, since the cooldown may be capped below that.
func (p *pool) failProbe(t *task, failed *failure, delay time.Duration, now int64) {
	p.remember(t, failed, "")
	if failed.advice.Wait > 0 {
		t.postpone(store.Later, ProbeFailed, delay, now)
	} else {
		t.postpone(store.Park, ProbeFailed, 0, now)
	}
}

// verdict is what the task's try says about its service. A permanent error and a
// snooze say nothing.
func (t *task) verdict() store.Verdict {
	switch {
	case t.event == Succeeded, t.event == Cycled:
		return store.Healthy
	case t.failure != nil && t.failure.final == "" && !t.failure.advice.Snooze && t.Crashes < guiltyAfter:
		return store.Failing
	default:
		return store.Unproven
	}
}

// judge counts a finished try, and has it reported if it can change a breaker.
func (c *circuits) judge(t *task) {
	if t.handler == nil || t.handler.parking == nil || t.event == Parked || t.Outcome == store.Back || t.lease != t.feed.lease {
		return
	}
	verdict, b := t.verdict(), c.known[t.BreakerName()]
	endsStreak := verdict == store.Healthy && b != nil && b.streak+b.Failures > 0
	if !t.probe && verdict != store.Failing && !endsStreak {
		return
	}
	b = c.get(t.BreakerName())
	b.unstored++
	t.Breaker = &store.BreakerReport{Settings: t.handler.parking.Settings, Verdict: verdict, Probe: t.probe}
	switch {
	case verdict == store.Failing:
		t.Breaker.Error, t.Breaker.Wait = t.failure.text, store.Millis(t.failure.advice.Wait)
		b.streak++
	case verdict == store.Healthy && b.streak < t.Breaker.Settings.Threshold:
		b.streak = 0
	}
}

// spareBreakers puts back the outcomes of an errand that would take it past
// maxBreakers. The errand then claims nothing, so that they cannot pile up.
func (f *feed) spareBreakers(e *errand) {
	if len(f.circuits.known) == 0 {
		return
	}
	names := map[store.BreakerName]bool{}
	for i, t := range e.tasks {
		if t.Breaker != nil {
			names[t.BreakerName()] = true
		}
		if len(names) > maxBreakers {
			e.tasks, f.finished, e.Want = e.tasks[:i:i], append(e.tasks[i:], f.finished...), 0
			return
		}
	}
}

// learn takes in an answer to the call that stored the given outcomes.
func (c *circuits) learn(answer *store.Answer, stored []*task) {
	for _, changed := range answer.Breakers.Changed {
		b := c.get(changed.Name)
		b.Breaker = changed
		c.adopt(b)
	}
	if len(c.known) == 0 {
		c.known = nil
		return
	}
	for _, t := range stored {
		if t.Breaker != nil && t.Breaker.Verdict != "" {
			b := c.get(t.BreakerName())
			b.unstored--
			c.adopt(b)
		}
	}
	if slack := circuitSlack.Milliseconds(); answer.Now > c.swept+slack {
		c.swept = answer.Now
		maps.DeleteFunc(c.known, func(_ store.BreakerName, b *circuit) bool { return b.unstored == 0 && answer.Now > b.Ends+slack })
	}
}

// adopt goes by Redis's count once that includes all of the worker's own.
func (c *circuits) adopt(b *circuit) {
	if b.unstored > 0 {
		return
	}
	if b.streak = b.Failures; b.streak == 0 && b.State == store.BreakerClosed {
		delete(c.known, b.Name)
	}
}

// turnEvents gives the event for each state that a breaker can enter.
var turnEvents = map[string]EventType{
	store.BreakerOpen: BreakerOpened, store.BreakerProbing: BreakerProbing,
	store.BreakerRamping: BreakerRamping, store.BreakerClosed: BreakerClosed,
}

// turns returns the breakers that a call moved, in the form of tasks with no ref,
// so that they are reported in order with the outcomes.
func (f *feed) turns(answer *store.Answer) []*task {
	var turns []*task
	for _, b := range answer.Breakers.Turned {
		t := &task{Record: new(store.Record), feed: f, event: turnEvents[b.State], number: b.Rounds}
		t.Kind, t.Key = b.Name.Kind, b.Name.Key
		if b.State == store.BreakerOpen {
			t.Delay = time.Duration(b.Ends-b.Since-1) * time.Millisecond
			t.failure = &failure{err: errors.New(b.Error), text: b.Error}
		}
		turns = append(turns, t)
	}
	return turns
}
