package worker

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
)

// progressGap is the least time between two writes of one task's progress.
const progressGap = 100 * time.Millisecond

// progress writes a handler's latest report beside the handler, which never waits
// for Redis.
type progress struct {
	latest        atomic.Pointer[store.Progress]
	changed       chan struct{}
	stop, stopped chan struct{}
}

// Progress says how far the handler is, for [queue.Client.Lookup], "rebound task"
// and the dashboard. total is 0 if it is not known. It returns at once and may be
// called in a tight loop: only the latest report is stored, a few times a second,
// and only while the attempt runs.
func (a *Attempt) Progress(done, total int64, message string) {
	t := sealed.Open(a)
	_ = t.stage(func(s *staging) error { // a report after the end has no reader
		report := &store.Progress{Done: done, Total: total, Message: store.CleanText(message)}
		if s.progress == nil {
			s.progress = &progress{changed: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
			go s.progress.write(t)
		}
		s.progress.latest.Store(report)
		select {
		case s.progress.changed <- struct{}{}:
		default:
		}
		return nil
	})
}

// write runs until the attempt ends. A write that fails is made good by the next.
func (r *progress) write(t *task) {
	defer close(r.stopped)
	set := func(p *store.Progress) {
		// After a lost lease, the report is another worker's to make.
		if !errors.Is(t.ctx.why(), ErrLeaseLost) {
			_ = t.feed.queue.SetProgress(t.feed.pool.base, t.Ref, p)
		}
	}
	refresh := time.NewTicker(store.ProgressLife / 4)
	defer refresh.Stop()
	defer set(nil)
	for {
		select {
		case <-r.changed:
		case <-refresh.C:
		case <-r.stop:
			return
		}
		if set(r.latest.Load()); closesWithin(r.stop, progressGap) {
			return
		}
	}
}

func (r *progress) end() {
	if r != nil {
		close(r.stop)
		<-r.stopped
	}
}

// why returns the cause with which the context was cancelled, if it was.
func (c *taskContext) why() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause
}
