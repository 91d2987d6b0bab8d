package worker

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// sealedTask lets package flow reach the task of an attempt.
type sealedTask = sealed.Box[*task]

// staging is what a handler has asked for so far. It takes effect only if the
// handler succeeds.
type staging struct {
	mu sync.Mutex
	store.Staged
	delay    time.Duration // before the next cycle
	progress *progress
	closed   bool // the handler has returned
}

// nothingStaged stands in for the staging of every handler that has returned without
// one, so that closing it allocates nothing. It is never changed.
var nothingStaged = &staging{closed: true}

var errNotRunning = errors.New("the attempt is not running in a worker")

// Stage lets change add to what the task commits. Package flow calls it too.
func (t *task) Stage(change func(*store.Staged) error) error {
	return t.stage(func(s *staging) error { return change(&s.Staged) })
}

// Client returns the connection that the task's worker uses.
func (t *task) Client() *queue.Client { return t.feed.pool.client }

func (t *task) stage(change func(*staging) error) error {
	if t == nil {
		return errNotRunning
	}
	t.staging.CompareAndSwap(nil, new(staging))
	s := t.staging.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errNotRunning
	}
	return change(s)
}

// Flow returns the id of the task's flow and the name of the step that it is, or
// is a child of. Outside a flow both are empty.
func (a *Attempt) Flow() (id, step string) {
	if t := sealed.Open(a); t != nil {
		flow, step, _ := t.Step.Parse()
		return flow.ID, step
	}
	return "", ""
}

// watched reports whether something awaits the task's success.
func (t *task) watched() bool { return t.Step != "" || t.Keep > 0 || t.handler.keep > 0 }

// closeStaging ends what a handler may ask for, and returns it. That is nil if it
// has asked for nothing.
func (t *task) closeStaging() *staging {
	if t.staging.CompareAndSwap(nil, nothingStaged) {
		return nil
	}
	s := t.staging.Load()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.progress.end()
	return s
}

// commit makes the outcome of a task that has succeeded bring what its handler
// staged, if anything. Like the outcome itself it outlasts a fault of Redis, and gives
// up only with the lease or the worker.
func (p *pool) commit(t *task, s *staging) {
	if s == nil {
		s = new(staging)
	}
	s.Keep = cmp.Or(t.Keep, t.handler.keep)
	if s.Keep == 0 && s.Result != "" && t.Step == "" {
		s.Keep = queue.DefaultKeep.Milliseconds()
	}
	for {
		err := t.feed.queue.Stage(p.base, &t.Claimed, &s.Staged)
		if err == nil {
			break
		}
		p.mu.Lock()
		lost := t.lease != t.feed.lease || p.abandoned
		p.mu.Unlock()
		if lost || p.store.Closed() {
			t.Outcome, t.event = store.Back, ""
			return
		}
		p.log.Warn("cannot store a step's children or result, and will try again", zap.String("id", t.ID()), zap.Error(err))
		store.Pause(p.base, 10)
	}
	s.Children, s.Result, s.Next = nil, "", ""
	if s.Again {
		t.postpone(store.Later, Cycled, s.delay, p.store.Now())
	}
}
