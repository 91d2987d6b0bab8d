package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func ExampleBreaker() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	var calls atomic.Int64
	send := func(context.Context, *worker.Job[string]) error {
		if calls.Add(1) == 1 {
			return errors.New("connection refused")
		}
		return nil
	}

	deliver := queue.NewKind[string]("webhook.deliver")
	worker.Handle(w, deliver, send, worker.Breaker(worker.BreakerConfig{
		Threshold: 1,
		Cooldown:  50 * time.Millisecond,
	}))

	w.Observe(func(e worker.Event) {
		switch e.Type {
		case worker.BreakerOpened:
			fmt.Printf("%s is down, for %s at least: %v\n", e.Key, e.Delay, e.Err)
			if _, err := q.Enqueue(ctx, deliver.Task("order.shipped", queue.Key("acme"))); err != nil {
				log.Print(err)
			}
		case worker.BreakerClosed:
			fmt.Println(e.Key, "is back")
			stop()
		default:
		}
	})

	if _, err := q.Enqueue(ctx, deliver.Task("order.paid", queue.Key("acme"))); err != nil {
		log.Print(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Print(err)
	}
	// Output:
	// acme is down, for 50ms at least: connection refused
	// acme is back
}
