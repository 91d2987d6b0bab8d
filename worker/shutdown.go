package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

// cancelWait is how long a cancelled handler gets to return.
const cancelWait = 3 * time.Second

// shutDown stops the pool, and returns what it could not let go of in time. The
// feeds go on renewing for any handler that is still running.
func (p *pool) shutDown(stopped <-chan struct{}) error {
	p.mu.Lock()
	p.draining = true
	running := p.running
	p.dismissRunners()
	p.pokeAll()
	p.mu.Unlock()
	p.log.Info("worker stopping", zap.Int("running", running), zap.Duration("grace", p.config.Grace))

	if !closesWithin(stopped, p.config.Grace) {
		p.mu.Lock()
		p.eachRunning(func(t *task) { _ = t.ctx.cancel(ErrShutdown) }) // an earlier cause stands
		p.mu.Unlock()
		closesWithin(stopped, cancelWait)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.abandoned = true
	var (
		errs  []error
		stuck []string
	)
	p.eachRunning(func(t *task) { stuck = append(stuck, t.String()) })
	if len(stuck) > 0 {
		slices.Sort(stuck)
		errs = append(errs, fmt.Errorf("handlers still run after they were cancelled: %s", strings.Join(stuck, ", ")))
	}
	for _, f := range p.feeds {
		if unstored := f.settling + len(f.finished) + len(f.line); unstored > 0 {
			errs = append(errs, fmt.Errorf("%d tasks of queue %q could not be settled in Redis, and will run again", unstored, f.queue.Name()))
		}
	}
	return errors.Join(errs...)
}

func closesWithin(stopped <-chan struct{}, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-stopped:
		return true
	case <-timer.C:
		return false
	}
}

func (t *task) String() string { return fmt.Sprintf("%q (kind %q)", t.ID(), t.Kind) }
