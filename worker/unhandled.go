package worker

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// unhandledLimit is how long a task waits for a worker that knows its kind.
const unhandledLimit = time.Hour

// awaitHandler puts back a task of an unknown kind, as a deploy may be bringing
// its handler. It reports false once the task has waited too long, unless it only
// waits for a busy worker.
func (p *pool) awaitHandler(t *task) bool {
	now := p.store.Now()
	t.Unhandled = cmp.Or(t.Unhandled, now)
	waited := time.Duration(now-t.Unhandled) * time.Millisecond
	if waited >= unhandledLimit && !t.feed.mayBeHandled(t.Kind, now) {
		return false
	}
	delay := min(max(waited/2, time.Second), 30*time.Second)
	t.postpone(store.Later, unhandled, delay-rand.N(delay/2), now)
	return true
}

// peers is what a feed last read of its queue's workers.
type peers struct {
	sync.Mutex
	kinds  []string
	readAt int64
}

// mayBeHandled reports false only if no live worker on the queue has the kind.
func (f *feed) mayBeHandled(kind string, now int64) bool {
	const fresh = 1000 // milliseconds
	f.peers.Lock()
	defer f.peers.Unlock()
	if now-f.peers.readAt > fresh {
		workers, err := f.queue.Workers(f.pool.base)
		if err != nil {
			return true
		}
		f.peers.kinds, f.peers.readAt = nil, now
		for _, w := range workers {
			if w.Expiry >= now {
				f.peers.kinds = append(f.peers.kinds, w.Kinds...)
			}
		}
	}
	return slices.Contains(f.peers.kinds, kind)
}
