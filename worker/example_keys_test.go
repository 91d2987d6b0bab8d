package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func Example_ordered() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	accountEvent := queue.NewKind[string]("account.event", queue.Ordered())
	for _, event := range []string{"opened", "funded", "closed"} {
		if _, err := q.Enqueue(ctx, accountEvent.Task(event, queue.Key("account-42"))); err != nil {
			log.Fatal(err)
		}
	}

	// The handler's kind may add a policy of its own.
	quick := queue.NewKind[string]("account.event", queue.Retry(retry.Policy{Initial: 10 * time.Millisecond}))
	worker.Handle(w, quick, func(_ context.Context, job *worker.Job[string]) error {
		fmt.Println(job.Key, job.Payload)
		if job.Payload == "funded" && job.RetryCount == 0 {
			return errors.New("the bank is busy")
		}
		if job.Payload == "closed" {
			stop()
		}
		return nil
	})
	fmt.Println(w.Run(ctx))
	// Output:
	// account-42 opened
	// account-42 funded
	// account-42 funded
	// account-42 closed
	// <nil>
}

func Example_unique() {
	q, _, done := exampleWorker()
	defer done()
	ctx := context.Background()

	reindex := queue.NewKind[int]("reindex")
	first, _ := q.Enqueue(ctx, reindex.Task(42, queue.Unique("reindex:42")))

	id, err := q.Enqueue(ctx, reindex.Task(42, queue.Unique("reindex:42")))
	if twin, ok := errors.AsType[*queue.UniqueError](err); ok {
		id, err = twin.ID, nil // the work is on its way already
	}
	fmt.Println(id == first, err)
	// Output: true <nil>
}

func Example_limitPerKey() {
	q, _, done := exampleWorker()
	defer done()
	ctx := context.Background()

	deliver := queue.NewKind[int]("deliver", queue.In("webhooks"))
	err := q.SetLimits(ctx, "webhooks", queue.Limits{PerKey: 5})
	if err != nil {
		log.Fatal(err)
	}
	var tasks []queue.Task
	for event := range 100 {
		tasks = append(tasks, deliver.Task(event, queue.Key("acme")))
	}
	if _, err := q.EnqueueAll(ctx, append(tasks, deliver.Task(0, queue.Key("initech")))); err != nil {
		log.Fatal(err)
	}

	stats, err := q.Stats(ctx, "webhooks")
	fmt.Println(stats[0].Ready, "ready and", stats[0].Waiting, "waiting", err)
	// Output: 6 ready and 95 waiting <nil>
}

func Example_limits() {
	q, _, done := exampleWorker()
	defer done()
	ctx := context.Background()

	err := q.SetLimits(ctx, "mail", queue.Limits{Rate: 100, Per: time.Minute, Concurrency: 5})
	if err != nil {
		log.Fatal(err)
	}

	stats, err := q.Stats(ctx, "mail")
	fmt.Println(stats[0].Limits, err)
	// Output: rate 100/m, concurrency 5 <nil>
}
