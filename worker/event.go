package worker

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/queue"
)

// EventType says what happened to a task.
type EventType string

// The types of event. All but Started come once Redis has stored the outcome.
const (
	Started        EventType = "started"
	Succeeded      EventType = "succeeded"
	RetryScheduled EventType = "retry scheduled"
	Snoozed        EventType = "snoozed"
	// Cycled is a success after which the task goes on to another cycle.
	Cycled EventType = "cycled"
	Dead   EventType = "dead"
	// Cancelled is for a task that an operator cancelled while it ran.
	Cancelled EventType = "cancelled"
	// Interrupted is for a task whose handler a shutdown cancelled, and which is
	// handed back to run again.
	Interrupted EventType = "interrupted"
	// Recovered is for a task taken over from a lost worker, to run again.
	Recovered EventType = "recovered"
)

// The events of a [Breaker]. Parked is for a task that waits for its breaker, and
// ProbeFailed for one that failed without using a retry.
//
// The others have no ID, and come on the one worker that moved the breaker to that
// [queue.BreakerState]. BreakerOpened comes again after each failed round of probes:
// its Attempt counts the rounds from 1, Delay is the cooldown and Err the failure.
const (
	Parked         EventType = "parked"
	ProbeFailed    EventType = "probe failed"
	BreakerOpened  EventType = "breaker opened"
	BreakerProbing EventType = "breaker probing"
	BreakerRamping EventType = "breaker ramping"
	BreakerClosed  EventType = "breaker closed"
)

// These are logged and not offered to observers.
const (
	unhandled EventType = "unhandled"
	lost      EventType = "lost"
)

// Event is something that happened to a task on this worker.
type Event struct {
	Type            EventType
	ID, Queue, Kind string
	// Key is the task's [queue.Key], if it has one.
	Key string
	// Attempt counts from 1, and starts again after a replay.
	Attempt int
	// Waited is how long the task was due before this attempt started, and Ran
	// how long its handler took.
	Waited, Ran time.Duration
	// Err is set for RetryScheduled, ProbeFailed and Dead.
	Err error
	// Delay is the time until the next try, for RetryScheduled, Snoozed and Cycled.
	Delay time.Duration
	// Reason and Cause are set for Dead, as in [queue.Info].
	Reason queue.Reason
	Cause  string
}

// Observe calls observer with every event. Call it before [Worker.Run].
//
// Observers are called from several goroutines at once. A slow one slows the
// worker, and never costs it its lease.
func (w *Worker) Observe(observer func(Event)) {
	w.setUp("worker.Observe", func() error {
		if observer == nil {
			return errors.New("the observer is nil")
		}
		w.observers = append(w.observers, observer)
		return nil
	})
}

func (t *task) describe(what EventType) Event {
	e := Event{
		Type: what, ID: t.ID(), Queue: t.feed.queue.Name(), Kind: t.Kind, Key: t.Key, Attempt: t.number,
		Waited: t.waited, Ran: t.ran, Delay: t.Delay, Reason: queue.Reason(t.Reason), Cause: t.Cause,
	}
	if t.failure != nil {
		e.Err = t.failure.err
	}
	return e
}

func (w *Worker) emit(e Event) {
	for _, observer := range w.observers {
		w.tell(observer, e)
	}
}

func (w *Worker) tell(observer func(Event), e Event) {
	defer func() {
		if value := recover(); value != nil {
			w.log.Error("an observer panicked", zap.Any("panic", value), zap.Stack("stack"))
		}
	}()
	observer(e)
}
