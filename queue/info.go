package queue

import (
	"encoding/json"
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

	Work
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
	info.Work = describeWork(found)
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

// MarshalJSON writes the task as the commands print it. A payload that is not
// JSON is written in base64, with "binary": true.
func (i Info) MarshalJSON() ([]byte, error) {
	payload, binary := json.RawMessage(i.Payload), i.Binary || !json.Valid(i.Payload)
	if binary {
		payload, _ = json.Marshal(append([]byte{}, i.Payload...)) //nolint:errchkjson // bytes always encode
	}
	original := json.RawMessage(i.OriginalPayload)
	if original != nil && (binary || !json.Valid(original)) {
		original, _ = json.Marshal(i.OriginalPayload) //nolint:errchkjson // likewise
	}
	if !i.EndedAt.IsZero() {
		payload, binary = nil, false
	}
	var maxRetries *int
	if i.MaxRetries >= 0 {
		maxRetries = &i.MaxRetries
	}
	return json.Marshal(struct {
		ID             string            `json:"id"`
		Queue          string            `json:"queue"`
		Kind           string            `json:"kind"`
		State          State             `json:"state"`
		Payload        json.RawMessage   `json:"payload"`
		Binary         bool              `json:"binary,omitzero"`
		Original       json.RawMessage   `json:"original_payload,omitzero"`
		Headers        map[string]string `json:"headers,omitempty"`
		IdempotencyKey string            `json:"idempotency_key"`
		Key            string            `json:"key,omitzero"`
		Ordered        bool              `json:"ordered,omitzero"`
		Unique         string            `json:"unique,omitzero"`
		UniqueFor      int64             `json:"unique_for_ms,omitzero"`
		RetryCount     int               `json:"retry_count"`
		MaxRetries     *int              `json:"max_retries,omitzero"`
		Replays        int               `json:"replays,omitzero"`
		EnqueuedAt     time.Time         `json:"enqueued_at,omitzero"`
		DueAt          time.Time         `json:"due_at,omitzero"`
		Worker         string            `json:"worker,omitzero"`
		Reason         Reason            `json:"reason,omitzero"`
		Error          string            `json:"error,omitzero"`
		Cause          string            `json:"cause,omitzero"`
		DiedAt         time.Time         `json:"died_at,omitzero"`
		Attempts       []Attempt         `json:"attempts"`
		workJSON
	}{
		i.ID, i.Queue, i.Kind, i.State, payload, binary, original, i.Headers, i.IdempotencyKey,
		i.Key, i.Ordered, i.Unique, i.UniqueFor.Milliseconds(), i.RetryCount, maxRetries,
		i.Replays, i.EnqueuedAt, i.DueAt, i.Worker, i.Reason, i.Error, i.Cause, i.DiedAt,
		append([]Attempt{}, i.Attempts...), i.asJSON(),
	})
}

// MarshalJSON writes the attempt as the commands print it.
func (a Attempt) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Number    int       `json:"number"`
		StartedAt time.Time `json:"started_at"`
		Duration  int64     `json:"duration_ms"`
		Worker    string    `json:"worker"`
		Error     string    `json:"error"`
		Stack     string    `json:"stack,omitzero"`
		Replay    int       `json:"replay,omitzero"`
		Reason    Reason    `json:"reason,omitzero"`
	}{a.Number, a.StartedAt, a.Duration.Milliseconds(), a.Worker, a.Error, a.Stack, a.Replay, a.Reason})
}
