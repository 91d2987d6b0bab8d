// Command quickstart enqueues a task and runs it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

var greet = queue.NewKind[string]("greet")

func main() {
	ctx, stop := context.WithCancel(context.Background())
	q, err := queue.Open(ctx, os.Getenv("REBOUND_REDIS_URL"))
	check(err)
	defer q.Close()

	_, err = q.Enqueue(ctx, greet.Task("world"))
	check(err)

	w, err := worker.New(q, worker.Config{})
	check(err)
	worker.Handle(w, greet, func(_ context.Context, job *worker.Job[string]) error {
		fmt.Println("hello,", job.Payload)
		stop()     // a real worker runs until a signal
		return nil // an error here means a retry, with backoff
	})
	check(w.Run(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
