package worker

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/store"
)

// deafPoll is how often a worker looks for tasks while it gets no wake-ups.
const deafPoll = 250 * time.Millisecond

// listen wakes the feeds when Redis says that there is something to do.
func (p *pool) listen(ctx context.Context) {
	queues := make([]*store.Queue, len(p.feeds))
	for i, f := range p.feeds {
		queues[i] = f.queue
	}
	deaf, warned := false, false
	setDeaf := func(now bool) {
		if deaf != now {
			p.mu.Lock()
			deaf, p.deaf = now, now
			p.mu.Unlock()
			for _, f := range p.feeds {
				p.wake(f, true)
			}
		}
	}
	p.store.Listen(ctx, queues, store.Listener{
		Woken: func(queue int, look bool) {
			setDeaf(false)
			p.wake(p.feeds[queue], look)
		},
		Deaf: func(err error, denied bool) {
			if denied && !warned {
				warned = true
				p.log.Warn("Redis denies pub/sub, so the worker polls for tasks (allow its user the channels under the key prefix)",
					zap.Duration("every", deafPoll), zap.Error(err))
			}
			setDeaf(true)
		},
	})
}

// wake tells a feed that its queue may have tasks. With look set, it calls in
// even if the pool has no room.
func (p *pool) wake(f *feed, look bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f.more, f.woken, f.look = true, true, f.look || look
	f.poke()
}
