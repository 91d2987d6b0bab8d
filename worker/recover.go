package worker

import (
	"context"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// After a failed call a look proves nothing for a while, since other workers may
// not have reconnected.
const (
	settleTime = 1500 * time.Millisecond
	// slowestReturn is for a long outage, in which tries grow to their longest. One
	// that vanished just before its end has to time out first.
	slowestReturn = 5 * time.Second
)

// watch decides when another worker is gone: its lease was lapsed at two looks a
// third of a lease apart, with no failed or slow call between. One look is not
// enough, since after an outage of Redis every lease has lapsed.
type watch struct {
	// looks holds the times, on Redis's clock, at which some lease was lapsed.
	looks []look
	// next is when to look again, and trusted from when a look counts.
	next, trusted time.Time
}

type look struct {
	at    time.Time
	clock int64
}

// doubt forgets the looks so far, after trouble that has lasted that long.
func (w *watch) doubt(now time.Time, lasted, lease time.Duration) {
	w.looks = nil
	if trusted := now.Add(max(settleTime, min(lasted, slowestReturn-lease/3))); trusted.After(w.trusted) {
		w.trusted = trusted
	}
}

// see takes in an answer, and reports whether its first lease may be taken.
func (w *watch) see(answer *store.Answer, sent, now time.Time, lease time.Duration) bool {
	gap := lease / 3
	// A new worker cannot know that there was no outage just before it started.
	if w.trusted.IsZero() || now.Sub(sent) > max(gap/2, 250*time.Millisecond) {
		w.doubt(now, 0, lease)
	}
	switch {
	case answer.First == "":
		w.looks, w.next = nil, time.Time{}
		return false
	case answer.Expiry == 0:
		return true
	case answer.Expiry >= answer.Now:
		w.looks, w.next = nil, now.Add(time.Duration(answer.Expiry-answer.Now+1)*time.Millisecond)
		return false
	}

	// Looking often lets one wait cover several workers that lapse in turn.
	step := gap / 8
	w.next = now.Add(step)
	if n := len(w.looks); now.After(w.trusted) && (n == 0 || now.Sub(w.looks[n-1].at) >= step/2) {
		w.looks = append(w.looks, look{now, answer.Now})
	}
	for len(w.looks) > 1 && now.Sub(w.looks[1].at) >= gap {
		w.looks = w.looks[1:]
	}
	return len(w.looks) > 0 && now.Sub(w.looks[0].at) >= gap && answer.Expiry < w.looks[0].clock
}

// adopt takes a batch of a lost worker's tasks, counts the crash against those
// that may have caused it, and hands them all back to the head of the queue.
func (f *feed) adopt(ctx context.Context, lapsed string, expiry int64) error {
	answer, err := f.lease.Adopt(ctx, lapsed, expiry, f.failed)
	if err != nil {
		return err
	}
	tasks := f.unpack(answer, time.Now())
	for _, t := range tasks {
		t.size, t.event, t.number = 0, Recovered, t.Retries+1
		// A suspect that was not on trial had not started.
		if t.Damage == nil && (t.Crashes < suspectAfter || t.Ref == answer.Blamed) {
			t.Crashes++
			t.Rewrite()
		}
	}
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range tasks {
		p.handBack(t)
	}
	f.failing, f.look, f.more = false, true, true
	return nil
}
