package main

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// reboundSystem uses the public API alone. A scenario of a Rebound feature
// gets it from trial.rebound and sets the hooks before it fills or drains.
type reboundSystem struct {
	*queue.Client
	setup setup
	kinds []queue.Kind[payload] // one for each queue

	taskOptions    func(seq int) []queue.Option                // added to each task
	handlerOptions []worker.HandlerOption                      // given to the handler
	onWorker       func(context.Context, *worker.Worker) error // called before the worker runs
}

func (t *trial) rebound() *reboundSystem { return t.sys.(*reboundSystem) }

func openRebound(ctx context.Context, addr string, s setup) (*reboundSystem, error) {
	client, err := queue.Open(ctx, "redis://"+addr)
	if err != nil {
		return nil, err
	}
	r := &reboundSystem{Client: client, setup: s}
	for _, name := range s.queues() {
		r.kinds = append(r.kinds, queue.NewKind[payload](kindName, queue.In(name)))
	}
	return r, nil
}

func (r *reboundSystem) task(p payload, delay time.Duration) queue.Task {
	var opts []queue.Option
	if r.taskOptions != nil {
		opts = r.taskOptions(p.Seq)
	}
	if delay > 0 {
		opts = append(opts, queue.Delay(delay))
	}
	return r.kinds[p.Seq%len(r.kinds)].Task(p, opts...)
}

func (r *reboundSystem) enqueue(ctx context.Context, p payload, delay time.Duration) error {
	_, err := r.Enqueue(ctx, r.task(p, delay))
	return err
}

func (r *reboundSystem) enqueueAll(ctx context.Context, batch []payload) error {
	tasks := make([]queue.Task, len(batch))
	for i, p := range batch {
		tasks[i] = r.task(p, 0)
	}
	_, err := r.EnqueueAll(ctx, tasks)
	return err
}

func (r *reboundSystem) work(ctx context.Context, h handler) error {
	config := worker.Config{Concurrency: r.setup.concurrency(), Logger: zap.NewNop()}
	for _, name := range r.setup.queues() {
		config.Queues = append(config.Queues, worker.Queue{Name: name, Weight: 1})
	}
	if r.setup.QuickRetry {
		config.Defaults = []queue.Option{queue.Retry(retry.Policy{Initial: time.Millisecond})}
	}
	w, err := worker.New(r.Client, config)
	if err != nil {
		return err
	}
	worker.Handle(w, r.kinds[0], func(_ context.Context, job *worker.Job[payload]) error {
		err := h(job.Payload)
		if errors.Is(err, errFatal) {
			return retry.Permanent(err)
		}
		return err
	}, r.handlerOptions...)
	if r.onWorker != nil {
		if err := r.onWorker(ctx, w); err != nil {
			return err
		}
	}
	return w.Run(ctx)
}

func (r *reboundSystem) held(ctx context.Context) (counts, error) {
	stats, err := r.Stats(ctx, r.setup.queues()...)
	var held counts
	for _, s := range stats {
		held.live += int(s.Live())
		held.dead += int(s.Dead)
	}
	return held, err
}
