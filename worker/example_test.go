package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// exampleWorker returns a client and a quiet worker on a throwaway server.
func exampleWorker() (q *queue.Client, w *worker.Worker, done func()) {
	server, err := embedded.Start("")
	if err == nil {
		q, err = queue.Open(context.Background(), server.URL())
	}
	if err == nil {
		w, err = worker.New(q, worker.Config{Logger: zap.NewNop()})
	}
	if err != nil {
		log.Fatal(err)
	}
	return q, w, func() { _ = q.Close(); server.Close() }
}

func ExampleHandle() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	type Email struct{ To string }
	sendEmail := queue.NewKind[Email]("email.send", queue.Retry(retry.Policy{Initial: 10 * time.Millisecond}))

	worker.Handle(w, sendEmail, func(_ context.Context, job *worker.Job[Email]) error {
		fmt.Println("to", job.Payload.To, "after", job.RetryCount, "retries")
		if job.RetryCount < 2 {
			return errors.New("the mail server is busy")
		}
		stop()
		return nil
	})

	if _, err := q.Enqueue(ctx, sendEmail.Task(Email{To: "a@example.com"})); err != nil {
		fmt.Println(err)
	}
	fmt.Println(w.Run(ctx))
	// Output:
	// to a@example.com after 0 retries
	// to a@example.com after 1 retries
	// to a@example.com after 2 retries
	// <nil>
}

func ExampleWorker_Observe() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	charge := queue.NewKind[int]("charge")
	worker.Handle(w, charge, func(context.Context, *worker.Job[int]) error {
		return retry.Permanent(errors.New("the card is stolen"))
	})
	w.Observe(func(e worker.Event) {
		if e.Type == worker.Dead {
			fmt.Println(e.ID, "is dead:", e.Reason, e.Err)
			stop()
		}
	})

	if _, err := q.Enqueue(ctx, charge.Task(1999, queue.ID("order-7"))); err != nil {
		fmt.Println(err)
	}
	fmt.Println(w.Run(ctx))
	// Output:
	// order-7 is dead: permanent the card is stolen
	// <nil>
}

func ExampleWorker_Schedule() {
	_, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	report := queue.NewKind[string]("report")
	w.Schedule(worker.Cron{
		Schedule: "30 2 * * *",
		Zone:     "America/New_York",
		Task:     report.Task("sales"),
	})
	w.Schedule(worker.Cron{Name: "pulse", Schedule: "@every 1s", Task: report.Task("pulse"), SkipIfLive: true})

	worker.Handle(w, report, func(_ context.Context, job *worker.Job[string]) error {
		if job.Payload == "pulse" && ctx.Err() == nil {
			fmt.Println(job.Payload, "for a tick on the second:", job.Tick().Nanosecond() == 0)
			stop()
		}
		return nil
	})
	fmt.Println(w.Run(ctx))
	// Output:
	// pulse for a tick on the second: true
	// <nil>
}
