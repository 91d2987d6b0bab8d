package tracing_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/queuetest"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/tracing"
	"github.com/reboundq/rebound/worker"
)

var greet = queue.NewKind[string]("greet", queue.In("mail"))

type traced struct {
	*queuetest.Queue
	*tracetest.SpanRecorder
}

func newTraced(t *testing.T, config tracing.Config) traced {
	t.Parallel()
	spans := tracetest.NewSpanRecorder()
	config.Provider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	q := queuetest.New(t, queue.Use(tracing.Producer(config)))
	q.Worker.Middleware = []worker.Middleware{tracing.Worker(config)}
	return traced{q, spans}
}

func (q traced) runOne(ctx context.Context, t *testing.T, run func(context.Context, *worker.Job[string]) error) (id string) {
	t.Helper()
	id, err := q.Enqueue(ctx, greet.Task("Ada"))
	if err != nil {
		t.Fatal(err)
	}
	if result := q.Run(func(w *worker.Worker) { worker.Handle(w, greet, run) }); len(result.Succeeded) != 1 {
		t.Fatalf("got %+v", result)
	}
	return id
}

func attributes(span sdktrace.ReadOnlySpan) map[string]string {
	all := map[string]string{}
	for _, a := range span.Attributes() {
		all[string(a.Key)] = a.Value.String()
	}
	return all
}

func withBaggage(t *testing.T, value string) context.Context {
	t.Helper()
	bag, err := baggage.Parse("tenant=" + value)
	if err != nil {
		t.Fatal(err)
	}
	return baggage.ContextWithBaggage(t.Context(), bag)
}

func TestEveryAttemptIsASpanUnderTheProducers(t *testing.T) {
	q := newTraced(t, tracing.Config{})
	attempts := 0
	id := q.runOne(withBaggage(t, "acme"), t, func(ctx context.Context, _ *worker.Job[string]) error {
		if got := baggage.FromContext(ctx).Member("tenant").Value(); got != "acme" {
			t.Errorf("the baggage has tenant %q", got)
		}
		switch attempts++; attempts {
		case 1:
			return errors.New("refused \xff")
		case 2:
			panic("broken")
		case 3:
			return retry.Snooze(time.Minute)
		}
		return nil
	})

	spans := q.Ended()
	if len(spans) != 5 {
		t.Fatalf("got %d spans, want a send and 4 attempts", len(spans))
	}
	send, want := spans[0], map[string]string{
		"messaging.system": "rebound", "messaging.operation.type": "send", "messaging.operation.name": "send",
		"messaging.destination.name": "mail", "messaging.message.id": id, "rebound.task.kind": "greet",
	}
	if send.Name() != "send mail" || send.SpanKind() != trace.SpanKindProducer || !maps.Equal(attributes(send), want) {
		t.Errorf("the send is %q, %s, %v", send.Name(), send.SpanKind(), attributes(send))
	}
	for i, status := range []sdktrace.Status{
		{Code: codes.Error, Description: "refused \uFFFD"}, {Code: codes.Error, Description: "the handler panicked"}, {}, {},
	} {
		span := spans[i+1]
		if span.Status() != status || (attributes(span)["error.type"] != "") != (status.Code == codes.Error) {
			t.Errorf("attempt %d has %+v and %v, want %+v", i, span.Status(), attributes(span), status)
		}
		if span.Parent().SpanID() != send.SpanContext().SpanID() || span.Links()[0].SpanContext.SpanID() != send.SpanContext().SpanID() {
			t.Errorf("attempt %d is not under the send and linked to it", i)
		}
	}
	last := spans[4]
	want["messaging.operation.type"], want["messaging.operation.name"], want["rebound.task.retry_count"] = "process", "process", "2"
	if last.Name() != "process mail" || last.SpanKind() != trace.SpanKindConsumer || !maps.Equal(attributes(last), want) {
		t.Errorf("the last attempt is %q, %s, %v", last.Name(), last.SpanKind(), attributes(last))
	}
}

func TestNewTraceOnlyLinksToTheProducer(t *testing.T) {
	q := newTraced(t, tracing.Config{NewTrace: true})
	q.runOne(t.Context(), t, func(context.Context, *worker.Job[string]) error { return nil })
	send, attempt := q.Ended()[0].SpanContext(), q.Ended()[1]
	if attempt.SpanContext().TraceID() == send.TraceID() || attempt.Links()[0].SpanContext.SpanID() != send.SpanID() {
		t.Errorf("the attempt is %v with links %v, and the send %v", attempt.SpanContext(), attempt.Links(), send)
	}
}

func TestBaggageThatDoesNotFitCostsNoTaskAndNoTrace(t *testing.T) {
	q := newTraced(t, tracing.Config{})
	q.runOne(withBaggage(t, strings.Repeat("x", queue.MaxHeaders-40)), t, func(context.Context, *worker.Job[string]) error { return nil })
	if spans := q.Ended(); spans[1].Parent().SpanID() != spans[0].SpanContext().SpanID() {
		t.Error("the attempt is not under the send")
	}
}

func TestABatchIsOneSpanThatFailsIfATaskIsRefused(t *testing.T) {
	q := newTraced(t, tracing.Config{})
	_, err := q.EnqueueAll(t.Context(), []queue.Task{greet.Task("a"), greet.Task("b", queue.In("other")), greet.Task("c", queue.MaxRetries(-1))})
	if err == nil || len(q.Ended()) != 1 || len(q.Tasks()) != 2 {
		t.Fatalf("got %v, %d spans and %d tasks", err, len(q.Ended()), len(q.Tasks()))
	}
	send := q.Ended()[0]
	if send.Name() != "send" || send.Status().Code != codes.Error || attributes(send)["messaging.batch.message_count"] != "3" {
		t.Errorf("the send is %q, %+v, %v", send.Name(), send.Status(), attributes(send))
	}
	for _, task := range q.Tasks() {
		if !strings.Contains(task.Headers()["traceparent"], send.SpanContext().SpanID().String()) {
			t.Errorf("a task has the headers %v", task.Headers())
		}
	}
}

func TestATaskWithNoContextStartsItsOwnTrace(t *testing.T) {
	t.Parallel()
	provider := sdktrace.NewTracerProvider()
	ctx, outer := provider.Tracer("").Start(t.Context(), "around the worker")
	run := tracing.Worker(tracing.Config{Provider: provider})(func(ctx context.Context, _ *worker.Attempt) error {
		if got := trace.SpanContextFromContext(ctx); !got.IsValid() || got.TraceID() == outer.SpanContext().TraceID() {
			return errors.New("the attempt has no trace of its own")
		}
		return nil
	})
	for _, headers := range []map[string]string{nil, {"traceparent": "garbled"}} {
		if err := run(ctx, &worker.Attempt{Headers: headers}); err != nil {
			t.Errorf("with %v: %v", headers, err)
		}
	}
}
