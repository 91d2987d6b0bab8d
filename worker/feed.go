package worker

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// feed is a worker's link to one queue. Its goroutine makes one call at a time,
// which stores all that has finished, renews the lease and spends its credit.
// Whatever finishes during a call shares the next.
type feed struct {
	pool   *pool
	queue  *store.Queue
	weight int
	slots  int
	limits *queue.Limits // those that the worker declares
	poked  chan struct{}
	peers  peers

	// These are guarded by pool.mu.
	lease    *store.Lease
	line     []*task // claimed and not started
	running  int
	finished []*task // their outcomes are not sent
	settling int     // how many outcomes the call under way has
	credit   int     // how many tasks it may claim
	spending int     // how many the call under way may claim
	turn     float64 // its place in the sharing of credit
	more     bool    // the queue may have ready tasks
	limited  bool    // the queue has a limit on its rate or concurrency
	woken    bool    // a wake-up came during the call under way
	look     bool    // it must call, even with nothing to say
	loading  bool    // its loader runs
	failing  bool    // its last try failed
	circuits circuits
	// turned is when the goroutine last moved, and answered when Redis last did.
	turned, answered time.Time

	// These belong to the goroutine.
	due      time.Time // when a task next falls due
	renew    time.Time // when the lease needs a call
	watch    watch
	outage   outage
	relaying atomic.Bool
}

// join gives the feed a new lease.
func (f *feed) join() {
	p := f.pool
	f.lease = f.queue.NewLease(p.info, p.config.Lease)
	if f.limits != nil {
		f.lease.Declare(store.Limits(*f.limits), p.info.StartedAt)
	}
}

func (f *feed) poke() {
	select {
	case f.poked <- struct{}{}:
	default:
	}
}

// errand is one call, and the tasks that it settles.
type errand struct {
	store.Exchange
	tasks []*task
}

// run ends when the worker is shutting down and the feed holds nothing.
func (f *feed) run(ctx context.Context) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		e, next := f.plan(time.Now())
		if e == nil {
			timer.Reset(time.Until(next))
			select {
			case <-f.poked:
			case <-timer.C:
			}
			continue
		}
		err := f.exchange(ctx, e)
		switch {
		case errors.Is(err, store.ErrStale):
			f.loseLease()
		case err != nil, e.Leave:
			return
		}
	}
}

// plan returns the call to make now, or else when to plan again.
func (f *feed) plan(now time.Time) (*errand, time.Time) {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	f.turned = now

	if !f.due.IsZero() && !now.Before(f.due) {
		f.due, f.more = time.Time{}, true
	}
	call := earliest(f.renew, f.watch.next)
	if !now.Before(call) {
		f.look, f.more = true, true
	}
	p.pace.update(now)
	next := earliest(call, f.due, p.handBackIdle(f, now), p.putOffSuspects(f, now))
	if p.draining {
		f.refund(true)
	}
	p.advance()
	p.grant()

	e := &errand{tasks: f.takeFinished()}
	e.Want = min(f.credit, store.BatchSize)
	f.spareBreakers(e)
	e.Trial, e.Breakers = p.trialOf(f), p.breakers
	e.Leave = p.draining && f.lease.Holding() == len(e.tasks)
	if len(e.tasks) == 0 && e.Want == 0 && !e.Leave && !f.look && !p.awaitsRecord(f) {
		return nil, next
	}
	f.credit, f.spending, f.settling = f.credit-e.Want, e.Want, len(e.tasks)
	f.look, f.woken = false, false
	return e, time.Time{}
}

// takeFinished takes as many outcomes as fit in one call.
func (f *feed) takeFinished() []*task {
	n, bytes := 0, 0
	for n < len(f.finished) && n < 2*store.BatchSize && bytes < store.BatchBytes {
		t := f.finished[n]
		bytes += t.SettleSize()
		n++
	}
	taken := f.finished[:n:n]
	if f.finished = slices.Clone(f.finished[n:]); len(f.finished) == 0 {
		f.finished = make([]*task, 0, n)
	}
	return taken
}

func (f *feed) exchange(ctx context.Context, e *errand) error {
	p := f.pool
	e.Settle = make([]*store.Claimed, len(e.tasks))
	for i, t := range e.tasks {
		e.Settle[i] = &t.Claimed
	}
	sent := time.Now()
	answer, err := f.lease.Exchange(ctx, e.Exchange, f.failed)
	if err != nil {
		return err
	}
	now := time.Now()
	f.outage.end(f, now)
	tasks := f.unpack(answer, now)

	p.mu.Lock()
	f.failing, f.answered, f.settling = false, now, 0
	p.pace.timed(now.Sub(sent))
	if e.Want > 0 {
		f.more = answer.More || f.woken
	}
	f.refund(!f.more || answer.Limited != f.limited)
	f.limited = answer.Limited
	f.schedule(answer, sent, now)
	f.circuits.learn(answer, e.tasks)
	p.stored(e.tasks)
	p.stored(f.turns(answer))
	p.recorded(f, e.Trial)
	p.cancelTasks(f, answer.Cancel)
	p.arrive(f, tasks)
	p.mu.Unlock()

	if answer.Outbox {
		f.relay(ctx, e.Leave)
	}
	if f.watch.see(answer, sent, now, p.config.Lease) && !e.Leave {
		return f.adopt(ctx, answer.First, answer.Expiry)
	}
	return nil
}

// unpack turns a claim into tasks.
func (f *feed) unpack(answer *store.Answer, now time.Time) []*task {
	tasks := make([]*task, answer.Len())
	for i := range tasks {
		t := &task{feed: f, lease: f.lease, since: now}
		answer.Decode(i, &t.Claimed)
		t.handler, t.size = f.pool.handlers[t.Kind], t.Size()
		if !t.Whole() {
			t.loading = unloaded
		}
		tasks[i] = t
	}
	return tasks
}

// schedule sets when the feed calls again if nothing pokes it.
func (f *feed) schedule(answer *store.Answer, sent, now time.Time) {
	every := f.pool.config.Lease
	if f.lease.Holding() > 0 {
		every /= 3
	}
	if f.pool.deaf {
		every = min(every, deafPoll)
	}
	f.renew, f.due = sent.Add(every), time.Time{}
	if answer.Due > 0 {
		f.due = now.Add(time.Duration(min(answer.Due-answer.Now, every.Milliseconds())) * time.Millisecond)
	}
}

// loseLease drops all that the feed holds, which is now another worker's, and
// joins the queue anew.
func (f *feed) loseLease() {
	p := f.pool
	p.mu.Lock()
	cancelled, old := 0, f.lease
	f.join()
	p.eachRunning(func(t *task) {
		if t.lease == old {
			_ = t.ctx.cancel(ErrLeaseLost) // an earlier cause stands
			cancelled++
		}
	})
	drop := func(t *task) bool {
		if t.feed == f {
			p.forget(t)
			p.endTrial(t)
		}
		return t.feed == f
	}
	p.weed(f, drop)
	p.suspects = slices.DeleteFunc(p.suspects, drop)
	if p.trial != nil && !p.isRunning(p.trial) {
		drop(p.trial)
	}
	held := old.Holding() + f.settling
	f.finished, f.settling, f.circuits = nil, 0, circuits{}
	f.failing, f.look, f.more = false, true, true
	f.refund(true)
	p.advance()
	p.mu.Unlock()

	if held > 0 {
		p.log.Warn("the worker lost its lease, so its tasks will run again",
			zap.String("queue", f.queue.Name()), zap.Int("held", held), zap.Int("cancelled", cancelled))
	}
}

// relay carries the queue's letters to other queues, beside the feed's calls.
func (f *feed) relay(ctx context.Context, wait bool) {
	deliver := func() {
		if err := f.queue.Relay(ctx); err != nil && ctx.Err() == nil {
			f.pool.log.Warn("cannot pass work to another queue, and will try again", zap.Error(err))
			store.Pause(ctx, 10)
		}
	}
	if wait {
		deliver()
	} else if f.relaying.CompareAndSwap(false, true) {
		f.pool.background.Go(func() {
			deliver()
			f.relaying.Store(false)
			f.pool.wake(f, true) // for letters posted as it ended
		})
	}
}

// earliest returns the earliest of the times that are set, or the zero time.
func earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
