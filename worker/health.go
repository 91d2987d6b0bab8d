package worker

import (
	"errors"
	"fmt"
	"time"
)

// Live returns nil while the worker's loops turn and no handler is stuck past its
// timeout. An error means that a restart would help. It never depends on Redis,
// or an outage would restart every worker.
func (w *Worker) Live() error {
	// A feed turns at least once a lease, and after every failed try.
	const slack = 30 * time.Second
	p := w.pool.Load()
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	now := time.Now()
	p.eachRunning(func(t *task) {
		if late := now.Sub(t.ctx.deadline); late > cancelWait {
			err = fmt.Errorf("the handler of task %s is %s past its timeout", t, late.Round(time.Second))
		}
	})
	for _, f := range p.feeds {
		if still := now.Sub(f.turned); still > w.config.Lease+slack && !p.draining {
			err = fmt.Errorf("the loop of queue %q has not turned for %s", f.queue.Name(), still.Round(time.Second))
		}
	}
	return err
}

// Ready returns nil while the worker takes tasks, and Redis has answered its
// latest call on every queue.
func (w *Worker) Ready() error {
	p := w.pool.Load()
	if p == nil {
		return errors.New("the worker has not started")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draining {
		return ErrShutdown
	}
	for _, f := range p.feeds {
		if f.failing || time.Since(f.answered) > 2*w.config.Lease {
			return fmt.Errorf("no recent answer from Redis for queue %q", f.queue.Name())
		}
	}
	return nil
}
