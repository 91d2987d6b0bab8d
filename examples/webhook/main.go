// Command webhook delivers events to a flaky service, with a policy that lasts
// for days. It starts the service itself, and ends when every event has arrived.
//
//	REBOUND_REDIS_URL=redis://localhost:6379 go run ./examples/webhook
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

type delivery struct {
	URL   string          `json:"url"`
	Event json.RawMessage `json:"event"`
}

// The delays are 1, 3, 9, 27 s and so on: a blip costs seconds, and a receiver
// that is down for the weekend is tried about every six hours, for three days.
var deliver = queue.NewKind[delivery]("webhook.deliver",
	queue.In("webhooks"),
	queue.Timeout(10*time.Second),
	queue.MaxRetries(100),
	queue.Retry(retry.Policy{Initial: time.Second, Factor: 3, MaxInterval: 6 * time.Hour, MaxElapsed: 72 * time.Hour}),
)

func post(ctx context.Context, job *worker.Job[delivery]) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, job.Payload.URL, bytes.NewReader(job.Payload.Event))
	if err != nil {
		return retry.Permanent(errors.New("the URL is malformed"))
	}
	req.Header.Set("Content-Type", "application/json")
	// Delivery is at least once. The key lets the receiver drop a repeat.
	req.Header.Set("Idempotency-Key", job.IdempotencyKey)
	resp, err := http.DefaultClient.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a token
	}
	defer resp.Body.Close()
	// A 503 is retried, a 429 waits for its Retry-After, and a 404 goes dead at once.
	return retry.FromHTTP(resp)
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	q, err := queue.Open(ctx, os.Getenv("REBOUND_REDIS_URL"))
	if err != nil {
		return err
	}
	defer q.Close()

	const events = 3
	service := startFlakyService(events, stop)
	defer service.Close()
	for order := 1; order <= events; order++ {
		event := fmt.Appendf(nil, `{"type":"order.paid","order":%d}`, order)
		if _, err := q.Enqueue(ctx, deliver.Task(delivery{URL: service.URL, Event: event})); err != nil {
			return err
		}
	}

	w, err := worker.New(q, worker.Config{Concurrency: 10})
	if err != nil {
		return err
	}
	worker.Handle(w, deliver, post)
	return w.Run(ctx)
}
