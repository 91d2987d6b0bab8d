package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/reboundq/rebound/retry"
)

const (
	// MaxPayload is the size of the largest payload, in bytes.
	MaxPayload = 8 << 20
	// inlineLimit is the size above which a payload or history lies apart from
	// its record. Scripts cannot see sizes, so small records are what bounds them.
	inlineLimit = 1 << 10
)

// ErrMissing is the Damage of a task whose record is gone.
var ErrMissing = errors.New("its record is missing from Redis")

// Settings say how a task is run and retried. A zero field inherits.
type Settings struct {
	// Tries is the number of retries plus one, so that zero can mean unset.
	Tries   int
	Timeout time.Duration
	Policy  retry.Policy
}

// Or fills the unset fields from fallback.
func (s Settings) Or(fallback Settings) Settings {
	return Settings{
		Tries:   cmp.Or(s.Tries, fallback.Tries),
		Timeout: cmp.Or(s.Timeout, fallback.Timeout),
		Policy:  s.Policy.Or(fallback.Policy),
	}
}

func (s *Settings) fields(c *codec, first int) {
	c.int(first, &s.Tries)
	c.int64(first+1, (*int64)(&s.Timeout))
	c.int64(first+2, (*int64)(&s.Policy.Initial))
	c.float(first+3, &s.Policy.Factor)
	c.int64(first+4, (*int64)(&s.Policy.MaxInterval))
	c.float(first+5, &s.Policy.Jitter)
	c.int64(first+6, (*int64)(&s.Policy.MaxElapsed))
}

// Mark is the part of a record that scripts need, since they read no records.
// Only a task that uses a feature has one; see lua/shared/hooks.lua.
type Mark struct {
	// GivenID is the id that the caller chose.
	GivenID string `json:"id,omitempty"`
	// Key is the tenant or entity that the task belongs to. Ordered makes the
	// task take its turn among the ordered ones with that key.
	Key     string `json:"key,omitempty"`
	Ordered bool   `json:"ordered,omitempty"`
	// Unique is a key that no other live task has, and UniqueFor how many
	// milliseconds it stays taken after a success.
	Unique    string `json:"unique,omitempty"`
	UniqueFor int64  `json:"keep,omitempty"`
	// Keep is how many milliseconds a record of the task's end stays.
	Keep int64 `json:"result,omitempty"`
	// Step is the task's place in a flow.
	Step Address `json:"step,omitempty"`
}

// Record is one stored task. Times are milliseconds on Redis's clock.
type Record struct {
	// Ref is the record's field in the hash, and so is not in it.
	Ref string
	// Damage says what is wrong with a record that cannot be read whole.
	Damage error

	Kind string
	// Payload is empty until Fill if it lies apart.
	Payload      string
	payloadApart int
	// Original is the payload from before the first of Edits. It lies where the
	// payload does, and apart it is the last originalApart bytes.
	Original      string
	originalApart int
	Edits         int
	// Binary is set for a payload that is not JSON.
	Binary bool
	// Token is the idempotency key, where that is not the ref.
	Token   string
	Headers map[string]string
	Mark
	Settings

	// ReadyAt is when the task was last due, if later than its enqueue.
	ReadyAt int64
	// Retries is how many retries it has used, and FirstTry when the first try
	// started. A replay resets both.
	Retries  int
	FirstTry int64
	// Crashes counts the workers lost with it since its handler last returned.
	Crashes int
	// Unhandled is since when workers have had no handler for it.
	Unhandled int64
	Replays   int
	// Cycles is how many cycles of a loop came before this one, and MaxCycles
	// bounds them all; 0 inherits.
	Cycles, MaxCycles int

	history      string
	historyApart int

	// A record keeps these from its death until a worker claims it again, so a
	// replay has only refs to move. Applied is the settings that it died under.
	Reason  string
	Cause   string
	DiedAt  int64
	Applied Settings
}

// fields is the stored form. A tag keeps its meaning for good, and new fields
// go at the end.
func (r *Record) fields(c *codec) {
	start := c.open()
	c.text(1, &r.Kind)
	if r.payloadApart == 0 {
		c.bytes(2, &r.Payload)
	}
	if c.writing || c.next != 0 {
		r.rareFields(c)
	}
	c.close(start)
}

func (r *Record) rareFields(c *codec) {
	c.int(3, &r.payloadApart)
	c.flag(4, &r.Binary)
	c.text(5, &r.Token)
	c.texts(6, &r.Headers)
	c.text(7, &r.GivenID)
	r.Settings.fields(c, 8)
	c.int64(15, &r.ReadyAt)
	c.int(16, &r.Retries)
	c.int64(17, &r.FirstTry)
	c.int(18, &r.Crashes)
	c.int64(19, &r.Unhandled)
	c.int(20, &r.Replays)
	if r.historyApart == 0 {
		c.bytes(21, &r.history)
	}
	c.int(22, &r.historyApart)
	c.text(23, &r.Reason)
	c.text(24, &r.Cause)
	c.int64(25, &r.DiedAt)
	r.Applied.fields(c, 26)
	c.text(33, &r.Key)
	c.flag(34, &r.Ordered)
	c.text(35, &r.Unique)
	c.int64(36, &r.UniqueFor)
	if r.payloadApart == 0 {
		c.bytes(37, &r.Original)
	}
	c.int(38, &r.originalApart)
	c.int(39, &r.Edits)
	c.int64(50, &r.Keep)
	c.text(51, (*string)(&r.Step))
	c.int(52, &r.Cycles)
	c.int(53, &r.MaxCycles)
}

func (r *Record) encode() string {
	c := newCodec(true, "")
	r.fields(c)
	return c.written()
}

// decode reads a stored record. A damaged one keeps its bytes as its payload,
// so that nothing is lost.
func (r *Record) decode(ref, stored string) {
	if stored == "" {
		*r = Record{Ref: ref, Damage: ErrMissing}
		return
	}
	r.Ref = ref
	record, released := cutReleased(stored)
	c := newCodec(false, record)
	r.fields(c)
	if released > 0 {
		r.ReadyAt = released
	}
	if err := c.read(); err != nil {
		*r = Record{Ref: ref, Payload: stored, Binary: true, Damage: fmt.Errorf("its record is damaged: %w", err)}
	}
}

// ID is the id that users know the task by.
func (r *Record) ID() string { return cmp.Or(r.GivenID, r.Ref) }

// IdempotencyKey is the same on every run of the task, and no other task has it.
func (r *Record) IdempotencyKey() string { return cmp.Or(r.Token, r.Ref) }

// EnqueuedAt is when the task was made.
func (r *Record) EnqueuedAt() int64 { return refMade(r.Ref) }

// ReadySince is when a live task last became due. replayed is the time of the
// queue's last replay, which stands in for that of a replayed task.
func (r *Record) ReadySince(replayed int64) int64 {
	if r.Reason != "" {
		return max(r.DiedAt, replayed)
	}
	return max(r.ReadyAt, r.EnqueuedAt())
}

// Marked reports whether the task uses a feature, and so needs a marked ref.
func (r *Record) Marked() bool { return r.Mark != Mark{} }

// SetPayload replaces the payload.
func (r *Record) SetPayload(payload string) {
	r.Payload, r.payloadApart, r.originalApart = payload, 0, 0
	if size := len(payload) + len(r.Original); size > inlineLimit {
		r.payloadApart, r.originalApart = size, len(r.Original)
	}
}

// PayloadSize is the payload's length, with that of its original, known before Fill too.
func (r *Record) PayloadSize() int { return max(len(r.Payload), r.payloadApart) }

// Size is about how many bytes the task takes once it is filled.
func (r *Record) Size() int { return r.PayloadSize() + max(len(r.history), r.historyApart) }

// Revive gives a live task that still bears its death a fresh start.
func (r *Record) Revive(replayed int64) {
	if r.Reason == "" {
		return
	}
	r.ReadyAt = r.ReadySince(replayed)
	r.Replays++
	r.Retries, r.FirstTry, r.Crashes, r.Unhandled = 0, 0, 0, 0
	r.Reason, r.Cause, r.DiedAt, r.Applied = "", "", 0, Settings{}
}

// Encoded is a whole task, ready to be sent.
type Encoded struct {
	Ref                            string
	record, payload, history, mark string
	givenID                        string
	// Delay or At, in milliseconds, makes a new task scheduled.
	Delay, At int64
}

// Encode returns the stored form of a filled record.
func (r *Record) Encode() Encoded {
	e := Encoded{Ref: r.Ref, record: r.encode()}
	if r.payloadApart > 0 {
		e.payload = r.Payload + r.Original
	}
	if r.historyApart > 0 {
		e.history = r.history
	}
	if r.Marked() {
		mark, _ := json.Marshal(r.Mark) // plain fields
		e.mark, e.givenID = string(mark), r.GivenID
	}
	return e
}

// Size is how many bytes the task adds to a call.
func (e *Encoded) Size() int { return len(e.record) + len(e.payload) + len(e.history) + len(e.mark) }

// tasks appends the lists that admit and place read, in shared/life.lua.
func (a args) tasks(tasks []Encoded) args {
	var payloads, histories, marks, later []any
	a = append(a, "tasks", 2*len(tasks))
	for i := range tasks {
		e := &tasks[i]
		a = append(a, &e.Ref, &e.record)
		if e.payload != "" {
			payloads = append(payloads, &e.Ref, &e.payload)
		}
		if e.history != "" {
			histories = append(histories, &e.Ref, &e.history)
		}
		if e.mark != "" {
			marks = append(marks, &e.Ref, &e.mark)
		}
		if e.Delay > 0 || e.At > 0 {
			later = append(later, &e.Ref, &e.Delay, &e.At)
		}
	}
	return a.add("payloads", payloads...).add("histories", histories...).
		add("marks", marks...).add("later", later...)
}

// Millis is d in whole milliseconds, rounded up so that nothing starts early.
func Millis(d time.Duration) int64 {
	if d%time.Millisecond > 0 {
		return d.Milliseconds() + 1
	}
	return d.Milliseconds()
}
