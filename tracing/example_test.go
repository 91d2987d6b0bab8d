package tracing_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/tracing"
	"github.com/reboundq/rebound/worker"
)

func Example() {
	server, err := embedded.Start("") // in place of a Redis
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	url, provider := server.URL(), sdktrace.NewTracerProvider()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	config := tracing.Config{Provider: provider}
	q, err := queue.Open(ctx, url, queue.Use(tracing.Producer(config)))
	if err != nil {
		log.Fatal(err)
	}
	defer q.Close()
	w, err := worker.New(q, worker.Config{Middleware: []worker.Middleware{tracing.Worker(config)}})
	if err != nil {
		log.Fatal(err)
	}

	greet := queue.NewKind[string]("greet")
	requestCtx, request := provider.Tracer("shop").Start(ctx, "POST /signup")
	if _, err := q.Enqueue(requestCtx, greet.Task("Ada")); err != nil {
		log.Fatal(err)
	}
	request.End()

	worker.Handle(w, greet, func(ctx context.Context, _ *worker.Job[string]) error {
		fmt.Println("in the request's trace:", trace.SpanContextFromContext(ctx).TraceID() == request.SpanContext().TraceID())
		stop()
		return nil
	})
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: in the request's trace: true
}
