package store

import (
	"context"
	"time"
)

// Handing a call to another goroutine and back costs a fifth of a round trip to a
// Redis that is near. So a lone caller makes the first try itself. Nothing can
// interrupt that try, and so it is brief.
const (
	// nearTrip is the slowest answer after which the next caller still tries.
	nearTrip = 2 * time.Millisecond
	// directTimeout bounds the try, and so how late a cancel can be noticed.
	directTimeout = 50 * time.Millisecond
	// directBytes keeps the try from being a transfer, which outlasts its timeout.
	directBytes = 32 << 10
)

// SubmitLast is Submit for a caller that has nothing to do but Wait with ctx.
func (q *Queue) SubmitLast(ctx context.Context, tasks []Encoded) *Submission {
	s := q.newSubmission(tasks)
	if !q.mayGoDirect(ctx, s) || !q.intake.lead() {
		return q.join(s)
	}
	c, sent := q.enqueueCall(tasks), time.Now()
	q.sign(c)
	r, err := q.attempt(q.store.life, c, directTimeout)
	if q.intake.timed(sent, err); err != nil {
		go func() {
			q.enqueue(c, []*Submission{s}) // under the same number, since the try may have run
			q.flush()
		}()
		return s
	}
	q.senders.give(c)
	s.end(r.refusals(), nil)
	if !q.intake.rest() {
		go q.flush()
	}
	return s
}

func (q *Queue) mayGoDirect(ctx context.Context, s *Submission) bool {
	if deadline, set := ctx.Deadline(); set && time.Until(deadline) < directTimeout {
		return false
	}
	// A caller's own client may ignore the timeout, and a wait for replicas outlasts it.
	config := &q.store.config
	return config.Owned && config.Replicas == 0 && s.bytes <= directBytes && q.intake.near.Load() && !q.store.Closed()
}

// lead takes the place of a flush, if none runs.
func (in *intake) lead() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sending > 0 {
		return false
	}
	in.sending++
	return true
}

// rest gives that place up, unless submissions are waiting.
func (in *intake) rest() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.waiting) > 0 {
		return false
	}
	in.sending--
	return true
}

// timed takes note of a call that has ended.
func (in *intake) timed(sent time.Time, err error) {
	in.near.Store(err == nil && time.Since(sent) < nearTrip)
}
