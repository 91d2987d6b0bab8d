package store

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// maxErrorText bounds an attempt's error, and its stack, in bytes.
	maxErrorText = 4 << 10
	// keptAttempts is how many of the latest attempts a history keeps, beside
	// the first.
	keptAttempts = 20
)

// Attempt is one failed try in a task's history.
type Attempt struct {
	// Number counts from 1, and starts again after a replay.
	Number    int
	StartedAt int64
	Duration  time.Duration
	Worker    string
	Error     string
	Stack     string
	// Replay is how many replays came before it.
	Replay int
	// Reason is set if the task died of it.
	Reason string
}

func (a *Attempt) fields(c *codec) {
	start := c.open()
	c.int(1, &a.Number)
	c.int64(2, &a.StartedAt)
	c.int64(3, (*int64)(&a.Duration))
	c.text(4, &a.Worker)
	c.text(5, &a.Error)
	c.text(6, &a.Stack)
	c.int(7, &a.Replay)
	c.text(8, &a.Reason)
	c.close(start)
}

// History returns the attempts of a filled record, oldest first. A history that
// cannot be read becomes one attempt that says so.
func (r *Record) History() []Attempt {
	if r.history == "" {
		return nil
	}
	var attempts []Attempt
	c := newCodec(false, r.history)
	for n := c.length(c.dec.DecodeArrayLen()); n > 0 && c.err == nil; n-- {
		attempts = append(attempts, Attempt{})
		attempts[len(attempts)-1].fields(c)
	}
	if err := c.read(); err != nil {
		return []Attempt{{Error: fmt.Sprintf("the history up to here is damaged: %v", err)}}
	}
	return attempts
}

// SetHistory replaces the history, keeping the first and the latest attempts.
func (r *Record) SetHistory(attempts []Attempt) {
	if len(attempts) == 0 {
		r.history, r.historyApart = "", 0
		return
	}
	if extra := len(attempts) - 1 - keptAttempts; extra > 0 {
		attempts = slices.Concat(attempts[:1], attempts[1+extra:])
	}
	c := newCodec(true, "")
	c.check(c.enc.EncodeArrayLen(len(attempts)))
	for _, a := range attempts {
		a.Error, a.Stack = CleanText(a.Error), CleanText(a.Stack)
		a.fields(c)
	}
	r.history = c.written()
	// A history that lies apart stays apart, so that no old copy is left behind.
	if r.historyApart > 0 || len(r.history) > inlineLimit {
		r.historyApart = len(r.history)
	}
}

// AddAttempt appends to the history of a filled record.
func (r *Record) AddAttempt(a Attempt) {
	a.Replay = r.Replays
	r.SetHistory(append(r.History(), a))
}

// CleanText makes error text fit to store: valid UTF-8, cut to maxErrorText.
func CleanText(text string) string {
	const ellipsis = "…"
	cut := len(text) > maxErrorText
	text = strings.ToValidUTF8(text[:min(len(text), maxErrorText)], string(utf8.RuneError))
	if !cut && len(text) <= maxErrorText {
		return text
	}
	return strings.ToValidUTF8(text[:min(len(text), maxErrorText-len(ellipsis))], "") + ellipsis
}
