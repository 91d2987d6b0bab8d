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

// stopAt ends an example at the first event of a type. A real worker runs until a signal.
func stopAt(w *worker.Worker, last worker.EventType, stop func()) {
	w.Observe(func(e worker.Event) {
		if e.Type == last {
			stop()
		}
	})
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
		return nil
	})

	stopAt(w, worker.Succeeded, stop)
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

func ExampleRetryIf() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	errBusy := errors.New("the bank is busy")
	charge := queue.NewKind[int]("charge", queue.Retry(retry.Policy{Initial: 10 * time.Millisecond}))
	worker.Handle(w, charge, func(_ context.Context, job *worker.Job[int]) error {
		if job.RetryCount == 0 {
			return errBusy
		}
		return errors.New("the card has expired")
	}, worker.RetryIf(func(err error) bool { return errors.Is(err, errBusy) }))

	stopAt(w, worker.Dead, stop)
	id, err := q.Enqueue(ctx, charge.Task(1999))
	if err := errors.Join(err, w.Run(ctx)); err != nil {
		log.Fatal(err)
	}
	task, err := q.Lookup(context.Background(), queue.DefaultQueue, id)
	fmt.Println(task.Reason, "after", len(task.Attempts), "attempts:", task.Error, err)
	// Output: permanent after 2 attempts: the card has expired <nil>
}

func ExampleMiddleware() {
	q, _, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	announce := func(next queue.Handler[*worker.Attempt]) queue.Handler[*worker.Attempt] {
		return func(ctx context.Context, a *worker.Attempt) error {
			fmt.Println("starting", a.Kind, "for", a.Headers["origin"])
			err := next(ctx, a)
			fmt.Println("finished with", err)
			return err
		}
	}
	w, err := worker.New(q, worker.Config{Middleware: []worker.Middleware{announce}})
	if err != nil {
		log.Fatal(err)
	}
	greet := queue.NewKind[string]("greet")
	worker.Handle(w, greet, func(_ context.Context, job *worker.Job[string]) error {
		fmt.Println("hello,", job.Payload)
		return nil
	})

	stopAt(w, worker.Succeeded, stop)
	_, err = q.Enqueue(ctx, greet.Task("world", queue.Header("origin", "checkout")))
	if err := errors.Join(err, w.Run(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// starting greet for checkout
	// hello, world
	// finished with <nil>
}

func ExampleHandleResult() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	length := queue.NewKind[string]("length", queue.Keep(10*time.Minute))
	worker.HandleResult(w, length, func(_ context.Context, job *worker.Job[string]) (int, error) {
		return len(job.Payload), nil
	})

	stopAt(w, worker.Succeeded, stop)
	id, err := q.Enqueue(ctx, length.Task("rebound"))
	if err := errors.Join(err, w.Run(ctx)); err != nil {
		log.Fatal(err)
	}
	task, err := q.Wait(context.Background(), queue.DefaultQueue, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(task.ResultAs[int]())
	// Output: 7 <nil>
}

func ExampleJob_Again() {
	q, w, done := exampleWorker()
	defer done()
	ctx, stop := context.WithCancel(context.Background())

	crawl := queue.NewKind[int]("crawl")
	worker.Handle(w, crawl, func(_ context.Context, job *worker.Job[int]) error {
		fmt.Println("cycle", job.CycleCount, "reads from row", job.Payload)
		if job.Payload < 200 {
			return job.Again(job.Payload+100, 10*time.Millisecond)
		}
		return nil
	})

	stopAt(w, worker.Succeeded, stop)
	_, err := q.Enqueue(ctx, crawl.Task(0))
	if err := errors.Join(err, w.Run(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// cycle 1 reads from row 0
	// cycle 2 reads from row 100
	// cycle 3 reads from row 200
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
		}
	})

	stopAt(w, worker.Dead, stop)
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
