package main

import (
	"context"
	"errors"
	"sync"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

// Retention says which dead tasks of the worker's queues to drop.
type Retention struct {
	MaxAge   *cli.Duration `toml:"max_age" name:"dead-max-age" placeholder:"DURATION" help:"Drop tasks that have been dead for longer (built in: never)."`
	MaxCount *int          `toml:"max_count" name:"dead-max-count" placeholder:"N" help:"Drop a queue's oldest dead tasks past this many (built in: never)."`
}

// configure runs after Scheduling's, which names the queues.
func (r *Retention) configure(p *plan) error {
	if r.MaxAge == nil && r.MaxCount == nil {
		return nil
	}
	var retention dlq.Retention
	if r.MaxAge != nil {
		retention.MaxAge = r.MaxAge.Duration
	}
	if r.MaxCount != nil {
		retention.MaxCount = *r.MaxCount
	}
	if r.MaxAge != nil && retention.MaxAge == 0 || r.MaxCount != nil && retention.MaxCount < 1 {
		return errors.New("a limit on dead tasks must be more than 0; leave it out to keep them all")
	}
	for _, q := range p.config.Queues {
		retention.Queues = append(retention.Queues, q.Name)
	}
	if retention.Queues == nil {
		retention.Queues = []string{queue.DefaultQueue}
	}
	p.steps = append(p.steps, func(ctx context.Context, p *process) error {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { _ = dlq.New(p.queue).Retain(ctx, retention, p.app.Log) }) // it is valid
		p.cleanups = append(p.cleanups, running.Wait, cancel)
		return nil
	})
	return retention.Validate()
}
