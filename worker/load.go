package worker

import (
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/store"
)

// loadState says whether a task's large payload or history is in memory. A claim
// brings only the small ones. The others are read beside the feed's calls, so
// that they never hold up a renewal.
type loadState uint8

const (
	loaded loadState = iota
	unloaded
	underway
)

// load starts the next read for each feed that has tasks to load, as far as
// MaxBytes allows.
func (p *pool) load() {
	if p.heldBytes == p.loadedBytes || p.draining {
		return
	}
	for _, f := range p.feeds {
		if f.loading {
			continue
		}
		var batch []*task
		bytes := 0
		for _, t := range f.line {
			if bytes >= store.BatchBytes || p.loadedBytes+bytes >= p.config.MaxBytes {
				break
			}
			if t.loading == unloaded {
				t.loading = underway
				batch, bytes = append(batch, t), bytes+t.size
			}
		}
		if f.loading = len(batch) > 0; f.loading {
			go f.fill(batch)
		}
	}
}

func (f *feed) fill(batch []*task) {
	p := f.pool
	records := make([]*store.Record, len(batch))
	for i, t := range batch {
		records[i] = t.Record
	}
	err := f.queue.Fill(p.base, records...)
	if err != nil && !p.store.Closed() {
		p.log.Warn("cannot read payloads, and will try again", zap.String("queue", f.queue.Name()), zap.Error(err))
		store.Pause(p.base, 10)
	}

	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range batch {
		if t.loading = unloaded; err == nil {
			t.loading, t.since = loaded, now
			p.loadedBytes += t.size
		}
	}
	f.loading = false
	p.advance()
	if p.draining {
		f.poke()
	}
}
