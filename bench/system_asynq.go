package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	asynqlib "github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

type asynqSystem struct {
	*redis.Client
	setup    setup
	queues   []string
	producer *asynqlib.Client
}

func openAsynq(addr string, s setup) *asynqSystem {
	client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: s.peerPool()})
	return &asynqSystem{Client: client, setup: s, queues: s.queues(), producer: asynqlib.NewClientFromRedisClient(client)}
}

func (a *asynqSystem) enqueue(ctx context.Context, p payload, delay time.Duration) error {
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	var opts []asynqlib.Option
	if len(a.queues) > 1 {
		opts = append(opts, asynqlib.Queue(a.queues[p.Seq%len(a.queues)]))
	}
	if delay > 0 {
		opts = append(opts, asynqlib.ProcessIn(delay))
	}
	_, err = a.producer.EnqueueContext(ctx, asynqlib.NewTask(kindName, body), opts...)
	return err
}

func (a *asynqSystem) enqueueAll(ctx context.Context, batch []payload) error {
	return enqueueEach(ctx, a, batch)
}

func (a *asynqSystem) work(ctx context.Context, h handler) error {
	config := asynqlib.Config{Concurrency: a.setup.concurrency(), LogLevel: asynqlib.FatalLevel, Queues: map[string]int{}}
	for _, name := range a.queues {
		config.Queues[name] = 1
	}
	if !a.setup.Untuned {
		config.TaskCheckInterval = 10 * time.Millisecond
	}
	if a.setup.QuickRetry {
		config.DelayedTaskCheckInterval = 10 * time.Millisecond
		config.RetryDelayFunc = func(int, error, *asynqlib.Task) time.Duration { return 0 }
	}
	server := asynqlib.NewServerFromRedisClient(a.Client, config)
	err := server.Start(asynqlib.HandlerFunc(func(_ context.Context, task *asynqlib.Task) error {
		var p payload
		if err := json.Unmarshal(task.Payload(), &p); err != nil {
			return err
		}
		err := h(p)
		if errors.Is(err, errFatal) {
			return fmt.Errorf("%w: %w", err, asynqlib.SkipRetry)
		}
		return err
	}))
	if err != nil {
		return err
	}
	<-ctx.Done()
	server.Shutdown()
	return nil
}

// held reads asynq's keys, since its inspector also samples memory use, which
// would be charged to it.
func (a *asynqSystem) held(ctx context.Context) (counts, error) {
	var live, dead []*redis.IntCmd
	_, err := a.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, name := range a.queues {
			key := "asynq:{" + name + "}:"
			live = append(live, pipe.LLen(ctx, key+"pending"), pipe.LLen(ctx, key+"active"),
				pipe.ZCard(ctx, key+"scheduled"), pipe.ZCard(ctx, key+"retry"))
			dead = append(dead, pipe.ZCard(ctx, key+"archived"))
		}
		return nil
	})
	return counts{live: sum(live), dead: sum(dead)}, err
}

func sum[C interface{ Val() int64 }](replies []C) (total int) {
	for _, reply := range replies {
		total += int(reply.Val())
	}
	return total
}
