package dlq_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

const incident = `
{"id":"a","queue":"mail","kind":"send","payload":{"region":"eu"},"error":"dial tcp 10.0.0.7:25: i/o timeout"}
{"id":"b","queue":"mail","kind":"send","payload":{"region":"eu"},"error":"dial tcp 10.0.0.9:25: i/o timeout"}
{"id":"c","queue":"mail","kind":"send","payload":{"region":"us"},"error":"no mailbox ada@example.com"}`

// exampleClient connects to a throwaway server that holds the given dead tasks.
func exampleClient(tasks string) (q *queue.Client, done func()) {
	server, err := embedded.Start("")
	if err == nil {
		q, err = queue.Open(context.Background(), server.URL())
	}
	if err == nil {
		_, err = dlq.New(q).Import(context.Background(), strings.NewReader(tasks))
	}
	if err != nil {
		log.Fatal(err)
	}
	return q, func() { _ = q.Close(); server.Close() }
}

// From the commonest cause to a mend and a paced replay.
func Example() {
	ctx := context.Background()
	q, done := exampleClient(incident)
	defer done()

	dead := dlq.New(q)
	groups, err := dead.Summary(ctx, queue.Filter{Queues: []string{"mail"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, g := range groups {
		fmt.Println(g.Count, g.Error)
	}

	timeouts := queue.Filter{Errors: []string{"i/o timeout"}, Where: []string{"region=eu"}}
	if _, err := dead.Edit(ctx, timeouts, dlq.Edit{Patch: []byte(`{"relay":"backup"}`)}, dlq.Options{}); err != nil {
		log.Fatal(err)
	}
	result, err := dead.Replay(ctx, timeouts, dlq.ReplayOptions{Rate: 100})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("replayed", result.Done)
	// Output:
	// 2 dial tcp *: i/o timeout
	// 1 no mailbox *
	// replayed 2
}

// The service is still down, so the replay stops at its first task.
func ExampleClient_Replay_canary() {
	q, done := exampleClient(incident)
	defer done()
	w, err := worker.New(q, worker.Config{Logger: zap.NewNop()})
	if err != nil {
		log.Fatal(err)
	}
	worker.Handle(w, queue.NewKind[any]("send", queue.In("mail")), func(context.Context, *worker.Job[any]) error {
		return retry.After(time.Hour, errors.New("still down"))
	})
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx) }()
	defer func() {
		stop()
		if err := <-stopped; err != nil {
			log.Fatal(err)
		}
	}()

	result, err := dlq.New(q).Replay(ctx, queue.Filter{All: true}, dlq.ReplayOptions{Canary: 1})
	fmt.Println("replayed", result.Done, "and stopped:", errors.Is(err, dlq.ErrCanary))

	// The canary keeps its fresh retries.
	stats, err := q.Stats(ctx, "mail")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stats[0].Retrying, "retrying,", stats[0].Dead, "dead")
	// Output:
	// replayed 1 and stopped: true
	// 1 retrying, 2 dead
}

// An export moves dead tasks to another server.
func ExampleClient_Export() {
	ctx := context.Background()
	from, closeFrom := exampleClient(incident)
	defer closeFrom()
	to, closeTo := exampleClient("")
	defer closeTo()

	var file bytes.Buffer
	fmt.Println(dlq.New(from).Export(ctx, queue.Filter{Where: []string{"region=eu"}}, &file))
	result, err := dlq.New(to).Import(ctx, &file)
	fmt.Println(result.Done, err)
	// Output:
	// 2 <nil>
	// 2 <nil>
}

// A line needs four fields, and an import is safe to repeat.
func ExampleClient_Import() {
	q, done := exampleClient("")
	defer done()

	const file = `{"id":"order-7","queue":"mail","kind":"send","payload":{"to":"ada@example.com"}}`
	for range 2 {
		result, err := dlq.New(q).Import(context.Background(), strings.NewReader(file))
		fmt.Println("imported", result.Done, "skipped", result.Skipped, err)
	}
	// Output:
	// imported 1 skipped 0 <nil>
	// imported 0 skipped 1 <nil>
}

func ExampleClient_Purge() {
	q, done := exampleClient(incident)
	defer done()

	result, err := dlq.New(q).Purge(context.Background(), queue.Filter{Errors: []string{"no mailbox"}}, dlq.Options{})
	fmt.Println(result.Done, err)
	// Output: 1 <nil>
}

func ExampleClient_Trim() {
	q, done := exampleClient(incident)
	defer done()

	fmt.Println(dlq.New(q).Trim(context.Background(), dlq.Retention{MaxCount: 1}))
	// Output: 2 <nil>
}
