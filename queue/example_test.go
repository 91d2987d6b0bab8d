package queue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

type Email struct {
	To string `json:"to"`
}

var SendEmail = queue.NewKind[Email]("email.send", queue.In("mail"), queue.MaxRetries(5))

// exampleClient connects to a throwaway server.
func exampleClient(opts ...queue.Option) (ctx context.Context, q *queue.Client, done func()) {
	ctx = context.Background()
	server, err := embedded.Start("")
	if err == nil {
		q, err = queue.Open(ctx, server.URL(), opts...)
	}
	if err != nil {
		log.Fatal(err)
	}
	return ctx, q, func() { _ = q.Close(); server.Close() }
}

func ExampleClient_Enqueue() {
	ctx, q, done := exampleClient()
	defer done()

	id, err := q.Enqueue(ctx, SendEmail.Task(Email{To: "a@example.com"}, queue.Delay(time.Minute)))
	if err != nil {
		fmt.Println(err)
	}

	task, err := q.Lookup(ctx, "mail", id)
	fmt.Println(task.State, string(task.Payload), err)
	// Output: scheduled {"to":"a@example.com"} <nil>
}

func ExampleClient_EnqueueAll() {
	ctx, q, done := exampleClient()
	defer done()
	tasks := []queue.Task{
		SendEmail.Task(Email{To: "a@example.com"}, queue.ID("welcome-a")),
		SendEmail.Task(Email{To: "a@example.com"}, queue.ID("welcome-a")),
		SendEmail.Task(Email{To: "b@example.com"}, queue.ID("welcome-b")),
	}

	ids, err := q.EnqueueAll(ctx, tasks)
	if batch, ok := errors.AsType[*queue.BatchError](err); ok {
		for _, failed := range batch.Failed {
			fmt.Println(failed.Index, failed.Err)
		}
	}
	fmt.Printf("%q\n", ids)
	// Output:
	// 1 duplicate task: the task that has this id is ready or running
	// ["welcome-a" "" "welcome-b"]
}

func ExampleClient_Call() {
	ctx, q, done := exampleClient()
	defer done()
	square := queue.NewKind[int]("square")

	// The worker is usually another process.
	w, err := worker.New(q, worker.Config{})
	if err != nil {
		log.Fatal(err)
	}
	worker.HandleResult(w, square, func(_ context.Context, job *worker.Job[int]) (int, error) {
		return job.Payload * job.Payload, nil
	})
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx) }()
	defer func() {
		stop()
		if err := <-stopped; err != nil {
			log.Fatal(err)
		}
	}()

	fmt.Println(q.Call[int](ctx, square.Task(12)))
	// Output: 144 <nil>
}

func ExampleUse() {
	stamp := func(next queue.Handler[[]queue.Task]) queue.Handler[[]queue.Task] {
		return func(ctx context.Context, tasks []queue.Task) error {
			for i := range tasks {
				tasks[i] = tasks[i].With(queue.Header("origin", "checkout"))
			}
			return next(ctx, tasks)
		}
	}
	ctx, q, done := exampleClient(queue.Use(stamp))
	defer done()

	id, _ := q.Enqueue(ctx, SendEmail.Task(Email{To: "a@example.com"}))
	task, err := q.Lookup(ctx, "mail", id)
	fmt.Println(task.Headers, err)
	// Output: map[origin:checkout] <nil>
}

func ExampleClient_Cancel() {
	ctx, q, done := exampleClient()
	defer done()
	if _, err := q.EnqueueAll(ctx, []queue.Task{SendEmail.Task(Email{To: "a@example.com"}), SendEmail.Task(Email{To: "b@example.com"})}); err != nil {
		fmt.Println(err)
	}

	fmt.Println(q.Cancel(ctx, queue.Filter{Where: []string{"to=a@example.com"}}))
	for task, err := range q.Tasks(ctx, queue.Ready, queue.Filter{}) {
		fmt.Println(string(task.Payload), err)
	}
	// Output:
	// 1 <nil>
	// {"to":"b@example.com"} <nil>
}

func ExampleClient_Pause() {
	ctx, q, done := exampleClient()
	defer done()
	if _, err := q.Enqueue(ctx, SendEmail.Task(Email{To: "a@example.com"})); err != nil {
		fmt.Println(err)
	}

	fmt.Println(q.Pause(ctx, "mail"))
	stats, err := q.Stats(ctx, "mail")
	fmt.Println(stats[0].Paused, stats[0].Ready, err)
	// Output:
	// <nil>
	// true 1 <nil>
}

func ExampleClient_RunNow() {
	ctx, q, done := exampleClient()
	defer done()
	id, _ := q.Enqueue(ctx, SendEmail.Task(Email{To: "a@example.com"}, queue.Delay(time.Hour)))

	fmt.Println(q.RunNow(ctx, queue.Filter{IDs: []string{id}}))
	task, err := q.Lookup(ctx, "mail", id)
	fmt.Println(task.State, err)
	// Output:
	// 1 <nil>
	// ready <nil>
}
