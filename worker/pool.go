package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// pool is a running worker. Each queue has a feed, whose goroutine trades
// outcomes for tasks with Redis (feed.go). Claimed tasks wait in the feed's line
// until a runner starts them (runner.go). Free slots reach the feeds as credit
// (credit.go).
type pool struct {
	*Worker
	// base has the values of Run's context, and never ends.
	base  context.Context // every handler's context derives from it
	info  store.WorkerInfo
	feeds []*feed
	// background counts the goroutines that end when the feeds do.
	background sync.WaitGroup

	// mu guards what follows, and the feeds' shared fields.
	mu sync.Mutex
	runners
	demand
	trials
	reports
	breakers bool // some handler has one
	deaf     bool // wake-ups do not arrive
	running  int  // handlers that have not returned
	lined    int  // tasks in the feeds' lines
	// heldBytes is the size of the claimed tasks that have not finished, and
	// loadedBytes of those among them that are whole in memory.
	heldBytes, loadedBytes int
	// draining is set once shutdown starts, and abandoned once Run has returned.
	draining, abandoned bool
}

// task is a claimed task on its way through the worker.
type task struct {
	store.Claimed
	feed *feed
	// lease is the one that holds it. If the feed has another, the task is lost.
	lease   *store.Lease
	handler *handler // nil for an unknown kind
	size    int
	loading loadState
	probe   bool // it runs to test an open breaker
	// since is when it was claimed or loaded, and then when it started.
	since time.Time

	attempt Attempt
	ctx     taskContext
	staging atomic.Pointer[staging] // nil until something needs it

	// What to report once the outcome is stored.
	event       EventType
	failure     *failure
	number      int // of the attempt
	waited, ran time.Duration
}

func newPool(base context.Context, w *Worker, queues []Queue) *pool {
	p := &pool{Worker: w, base: base, info: store.WorkerInfo{
		Name: w.config.Name, Concurrency: w.config.Concurrency,
		Kinds: slices.Sorted(maps.Keys(w.handlers)), StartedAt: w.store.Now(),
	}}
	p.breakers = w.hasBreaker()
	p.all = map[*runner]struct{}{}
	for _, q := range queues {
		f := &feed{
			pool: p, queue: w.store.Queue(q.Name), weight: cmp.Or(q.Weight, 1), slots: q.Slots, limits: q.Limits,
			poked: make(chan struct{}, 1), more: true, turned: time.Now(),
		}
		f.join()
		p.feeds = append(p.feeds, f)
	}
	return p
}

func (p *pool) queueNames() []string {
	names := make([]string, len(p.feeds))
	for i, f := range p.feeds {
		names[i] = f.queue.Name()
	}
	return names
}

// start starts the feeds and schedules. The channel closes once run has ended,
// the feeds have left their queues and everything is reported.
func (p *pool) start(run context.Context) <-chan struct{} {
	release := p.store.Retain()
	ctx, stop := context.WithCancel(p.base)
	p.startCron(run)
	var feeds sync.WaitGroup
	for _, f := range p.feeds {
		feeds.Go(func() { f.run(ctx) })
	}
	if len(p.feeds) > 0 { // a worker may have only schedules
		p.background.Go(func() { p.listen(ctx) })
	}

	stopped := make(chan struct{})
	go func() {
		feeds.Wait()
		<-run.Done()
		stop()
		p.background.Wait()
		p.dropTrial()
		_ = release() // a connection that fails to close harms no task
		close(stopped)
	}()
	return stopped
}

// arrive puts newly claimed tasks in line.
func (p *pool) arrive(f *feed, tasks []*task) {
	if len(tasks) == 0 {
		return
	}
	bytes := 0
	for _, t := range tasks {
		bytes += t.size
		p.heldBytes += t.size
		if t.loading == loaded {
			p.loadedBytes += t.size
		}
		switch {
		case f.circuits.parks(t):
			p.pace.finished++
			p.settle(t)
		case t.suspect():
			p.suspects = append(p.suspects, t)
		default:
			f.line = append(f.line, t)
			p.lined++
		}
	}
	p.meanSize = bytes / len(tasks)
	p.advance()
}

// advance does whatever a change in the pool has made possible.
func (p *pool) advance() {
	p.chooseTrial()
	p.load()
	p.summon()
}

// settle queues the outcome of a task that is in no line.
func (p *pool) settle(t *task) {
	p.forget(t)
	if f := t.feed; t.lease == f.lease {
		if f.limited || t.Key != "" {
			// Its end may let another task go, which the same call can then claim.
			f.more, f.woken = true, true
		}
		if f.finished = append(f.finished, t); len(f.finished) == 1 {
			f.poke()
		}
	}
}

// forget takes a task's bytes off the books.
func (p *pool) forget(t *task) {
	p.heldBytes -= t.size
	if t.loading == loaded {
		p.loadedBytes -= t.size
	}
	t.size = 0
}

// handBack returns a task that has not started to the head of its queue.
func (p *pool) handBack(t *task) {
	t.Outcome = store.Back
	p.settle(t)
}

// weed takes the tasks for which take returns true out of a feed's line.
func (p *pool) weed(f *feed, take func(*task) bool) (taken int) {
	before := len(f.line)
	f.line = slices.DeleteFunc(f.line, take)
	p.lined -= before - len(f.line)
	return before - len(f.line)
}

func (p *pool) pokeAll() {
	for _, f := range p.feeds {
		f.poke()
	}
}
