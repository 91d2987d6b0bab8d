package main

import (
	"context"
	"errors"
	"io"
	"log"
	"time"

	redisv8 "github.com/go-redis/redis/v8"
	taskqlib "github.com/vmihailenco/taskq/v3"
	"github.com/vmihailenco/taskq/v3/redisq"
)

func init() { taskqlib.SetLogger(log.New(io.Discard, "", 0)) }

// taskqSystem carries payloads in taskq's own encoding, msgpack.
type taskqSystem struct {
	client  *redisv8.Client
	queues  []*redisq.Queue
	task    *taskqlib.Task
	handler handler
}

func openTaskq(addr string, s setup) (*taskqSystem, error) {
	t := &taskqSystem{client: redisv8.NewClient(&redisv8.Options{Addr: addr, PoolSize: s.peerPool()})}
	task := &taskqlib.TaskOptions{Name: kindName, Handler: func(p payload) error { return t.handler(p) }}
	if s.QuickRetry {
		task.MinBackoff = time.Millisecond
	}
	var (
		registry taskqlib.TaskMap
		err      error
	)
	if t.task, err = registry.Register(task); err != nil {
		return nil, err
	}
	names := s.queues()
	for _, name := range names {
		slots := int32(s.concurrency() / len(names)) // each queue has its own
		opts := &taskqlib.QueueOptions{Name: name, Redis: t.client, Handler: &registry, MinNumWorker: slots, MaxNumWorker: slots}
		if !s.Untuned {
			opts.ReservationSize = pipelineSize
			opts.WaitTimeout = 100 * time.Millisecond
			opts.PauseErrorsThreshold = -1
			opts.SchedulerBackoffTime = time.Millisecond
		}
		t.queues = append(t.queues, redisq.NewQueue(opts))
	}
	return t, nil
}

func (t *taskqSystem) enqueue(ctx context.Context, p payload, delay time.Duration) error {
	message := t.task.WithArgs(ctx, p)
	message.Delay = delay
	return t.queues[p.Seq%len(t.queues)].Add(message)
}

func (t *taskqSystem) enqueueAll(ctx context.Context, batch []payload) error {
	return enqueueEach(ctx, t, batch)
}

func (t *taskqSystem) work(ctx context.Context, h handler) (err error) {
	t.handler = h
	for _, q := range t.queues {
		if err := q.Consumer().Start(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	<-ctx.Done()
	for _, q := range t.queues {
		err = errors.Join(err, q.Consumer().Stop())
	}
	return err
}

func (t *taskqSystem) held(ctx context.Context) (counts, error) {
	var live []*redisv8.IntCmd
	_, err := t.client.TxPipelined(ctx, func(pipe redisv8.Pipeliner) error {
		for _, q := range t.queues {
			key := "taskq:{" + q.Name() + "}:"
			live = append(live, pipe.XLen(ctx, key+"stream"), pipe.ZCard(ctx, key+"zset"))
		}
		return nil
	})
	return counts{live: sum(live)}, err
}

func (t *taskqSystem) Close() (err error) {
	for _, q := range t.queues {
		err = errors.Join(err, q.Close())
	}
	return errors.Join(err, t.client.Close())
}
