package queue

import (
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/retry"
)

// State is where a task stands. A task that succeeds is deleted, but see [Keep].
type State string

// The states.
const (
	Scheduled State = store.StateScheduled // due later, by a delay or a snooze
	Ready     State = store.StateReady     // in line for a worker
	Running   State = store.StateRunning   // held by a worker
	Retrying  State = store.StateRetrying  // failed, and waiting out its backoff
	Waiting   State = store.StateWaiting   // held by its key, a breaker or its flow
	Dead      State = store.StateDead      // in the dead-letter queue
)

// Reason is why a task is dead.
type Reason string

// The reasons.
const (
	Exhausted   Reason = "exhausted"    // it used all its retries
	Permanent   Reason = "permanent"    // its handler said that a retry would not help
	Elapsed     Reason = "elapsed"      // its next try would start after MaxElapsed
	Crashed     Reason = "crashed"      // it keeps killing its worker
	UnknownKind Reason = "unknown-kind" // no worker had a handler for it, for an hour
	Undecodable Reason = "undecodable"  // its payload or record cannot be read
)

type sealedFound = sealed.Box[store.Found]

// Info is a stored task as it stood when it was read. Times are by Redis's clock.
type Info struct {
	sealedFound

	ID, Queue, Kind string
	State           State
	// Payload is JSON, unless Binary is set.
	Payload        []byte
	Binary         bool
	Headers        map[string]string
	IdempotencyKey string
	// OriginalPayload is what the task was enqueued with, if it has been edited.
	OriginalPayload []byte
	// Key, Ordered, Unique and UniqueFor are as the options of those names set them.
	Key       string
	Ordered   bool
	Unique    string
	UniqueFor time.Duration

	// MaxRetries, Timeout and Policy are those that a dead task ran under. For a
	// live task they are those that its producer gave, and -1 or zero where the
	// worker decides.
	MaxRetries int
	Timeout    time.Duration
	Policy     retry.Policy

	RetryCount int
	// Replays is how often the task has come back from the dead.
	Replays    int
	EnqueuedAt time.Time
	// DueAt is set for a scheduled or retrying task, and Worker for a running one.
	DueAt  time.Time
	Worker string

	// Attempts holds the first failed attempt and the latest 20, oldest first,
	// and Error the last one's error.
	Attempts []Attempt
	Error    string

	// Reason, Cause and DiedAt are set for a dead task. Cause is a short id that
	// tasks share when their errors differ only in numbers, ids and the like.
	Reason Reason
	Cause  string
	DiedAt time.Time

	// Flow is the id of the task's flow, if it has one, and Step the name of the
	// step that it is, or is a child of.
	Flow, Step string
	// CycleCount is 1 unless the handler has asked for more cycles.
	CycleCount int
	// Progress is set for a running task whose handler reports it.
	Progress Progress
	// EndedAt is set for a task that is [Done] or [Cancelled], which has no payload
	// or attempts any more. Result is nil if it has none, and JSON unless
	// BinaryResult is set; see [Info.ResultAs].
	EndedAt      time.Time
	Result       []byte
	BinaryResult bool
}

// Attempt is one failed try at a task.
type Attempt struct {
	// Number counts from 1, and starts again after a replay.
	Number    int
	StartedAt time.Time
	Duration  time.Duration
	Worker    string
	Error     string
	// Stack is set if the handler panicked.
	Stack string
	// Replay is how many replays came before this attempt.
	Replay int
	// Reason is set if the task died of this attempt.
	Reason Reason
}

// describe makes the public view of a task.
func describe(found store.Found) Info {
	r := *found.Record
	if found.State != store.StateDead {
		r.Revive(0)
	}
	settings := r.Applied.Or(r.Settings)
	info := Info{
		sealedFound: sealed.Seal(found),
		ID:          r.ID(), Queue: found.Queue, Kind: r.Kind, State: State(found.State),
		Payload: []byte(r.Payload), Binary: r.Binary, Headers: r.Headers, IdempotencyKey: r.IdempotencyKey(),
		Key: r.Key, Ordered: r.Ordered, Unique: r.Unique, UniqueFor: time.Duration(r.UniqueFor) * time.Millisecond,
		MaxRetries: settings.Tries - 1, Timeout: settings.Timeout, Policy: settings.Policy,
		RetryCount: r.Retries, Replays: r.Replays, EnqueuedAt: instant(r.EnqueuedAt()), Worker: found.Worker,
		Reason: Reason(r.Reason), Cause: r.Cause, DiedAt: instant(r.DiedAt),
	}
	if r.Edits > 0 {
		info.OriginalPayload = []byte(r.Original)
	}
	info.describeWork(found)
	if info.State == Scheduled || info.State == Retrying {
		info.DueAt = instant(found.Score)
	}
	for _, a := range r.History() {
		info.Error = a.Error
		info.Attempts = append(info.Attempts, Attempt{
			Number: a.Number, StartedAt: instant(a.StartedAt), Duration: a.Duration, Worker: a.Worker,
			Error: a.Error, Stack: a.Stack, Replay: a.Replay, Reason: Reason(a.Reason),
		})
	}
	if r.Damage != nil {
		info.Error = r.Damage.Error()
		if info.State == Dead && info.Reason == "" {
			info.Reason, info.DiedAt = Undecodable, instant(found.Score)
		}
	}
	return info
}

// instant is a stored time, or the zero time for none.
func instant(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
