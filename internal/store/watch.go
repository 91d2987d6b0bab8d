package store

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

const (
	// watchPoll is how often a watcher looks when no announcement will come.
	watchPoll = 250 * time.Millisecond
	// watchDoubt is how often it looks all the same, since the user that ends a
	// task may be denied the channel.
	watchDoubt = 30 * time.Second
	// watchLinger keeps a subscription for a caller that waits again and again.
	watchLinger = 5 * time.Second
)

// sight is what a watcher saw: that its wait is over, or whether the change that
// it waits for will be announced.
type sight uint8

const (
	over sight = iota
	announced
	unannounced
)

// watchers share one subscription to a queue's announcements (see
// lua/shared/announce.lua). A subject is t and a task's id, or f and a flow's.
type watchers struct {
	mu       sync.Mutex
	subjects map[string]map[chan struct{}]bool
	stop     context.CancelFunc // nil without a subscription
	idle     *time.Timer
	deaf     bool
}

// watch calls look at once, and whenever the subject may have changed, until it
// says that the wait is over. It outlasts an outage.
func (q *Queue) watch(ctx context.Context, subject string, look func() (sight, error)) error {
	changed := make(chan struct{}, 1)
	q.watchers.add(q, subject, changed)
	defer q.watchers.remove(subject, changed)
	for {
		saw, err := look()
		if saw == over && (!outage(err) || ctx.Err() != nil) {
			return err
		}
		wait := watchDoubt
		if saw != announced || q.watchers.isDeaf() {
			wait = watchPoll
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-q.store.life.Done():
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// outage reports whether err says that Redis is out of reach for now.
func outage(err error) bool {
	_, unreached := errors.AsType[net.Error](err)
	return unreached || errors.Is(err, io.EOF) || (isRefusal(err) && passing(err))
}

func (w *watchers) add(q *Queue, subject string, changed chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stop == nil {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(q.store.life)
		w.subjects, w.deaf = map[string]map[chan struct{}]bool{}, false
		go q.store.subscribe(ctx, []string{q.key("ends")}, w.heard, func(error, bool) { w.setDeaf(true) })
	}
	if w.subjects[subject] == nil {
		w.subjects[subject] = map[chan struct{}]bool{}
	}
	w.subjects[subject][changed] = true
}

func (w *watchers) remove(subject string, changed chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.subjects[subject], changed); len(w.subjects[subject]) == 0 {
		delete(w.subjects, subject)
	}
	if len(w.subjects) == 0 && w.idle == nil {
		w.idle = time.AfterFunc(watchLinger, w.hangUp)
	}
}

func (w *watchers) hangUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.idle = nil; len(w.subjects) == 0 {
		w.stop()
		w.stop = nil
	}
}

func (w *watchers) heard(_, subjects string) {
	if subjects == "" {
		w.setDeaf(false)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for subject := range strings.SplitSeq(subjects, "\n") {
		w.signal(subject)
	}
}

// setDeaf makes every watcher look again when a subscription starts or stops.
func (w *watchers) setDeaf(deaf bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if deaf && w.deaf {
		return
	}
	w.deaf = deaf
	for subject := range w.subjects {
		w.signal(subject)
	}
}

func (w *watchers) isDeaf() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.deaf
}

func (w *watchers) signal(subject string) {
	for changed := range w.subjects[subject] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
