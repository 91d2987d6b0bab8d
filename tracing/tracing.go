// Package tracing carries a producer's OpenTelemetry context, through a task's
// headers, to every attempt at the task. Its spans follow the semantic
// conventions for messaging.
package tracing

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// Config says where spans go and how context travels. Its zero value is ready
// to use.
type Config struct {
	// Provider makes the spans. The default is the global one.
	Provider trace.TracerProvider
	// Propagator writes and reads the headers. The default is W3C trace context
	// and baggage, not the global propagator, which carries nothing until it is set.
	Propagator propagation.TextMapPropagator
	// NewTrace starts a trace for each attempt, linked to the producer's span.
	// By default an attempt is also that span's child, which shows everything
	// in one trace, but makes the trace as long as the task's delays.
	NewTrace bool
}

const (
	kindKey       = attribute.Key("rebound.task.kind")
	retryCountKey = attribute.Key("rebound.task.retry_count")
)

var system = semconv.MessagingSystemKey.String("rebound")

func (c Config) tools() (trace.Tracer, propagation.TextMapPropagator) {
	if c.Provider == nil {
		c.Provider = otel.GetTracerProvider()
	}
	if c.Propagator == nil {
		c.Propagator = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})
	}
	return c.Provider.Tracer("github.com/reboundq/rebound/tracing", trace.WithSchemaURL(semconv.SchemaURL)), c.Propagator
}

// Producer returns middleware for [queue.Use]. It makes one "send" span for each
// call to enqueue, and puts that span's context in the headers of the call's
// tasks.
func Producer(config Config) queue.Middleware[[]queue.Task] {
	tracer, propagator := config.tools()
	return func(next queue.Handler[[]queue.Task]) queue.Handler[[]queue.Task] {
		return func(ctx context.Context, tasks []queue.Task) error {
			if len(tasks) == 0 {
				return next(ctx, tasks)
			}
			name, attributes := describeSend(tasks)
			ctx, span := tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(attributes...))
			defer span.End()

			headers := propagation.MapCarrier{}
			propagator.Inject(ctx, headers)
			attach(tasks, headers)

			err := next(ctx, tasks)
			if id := tasks[0].ID(); len(tasks) == 1 && id != "" {
				span.SetAttributes(semconv.MessagingMessageID(id))
			}
			if err != nil {
				fail(span, err)
			}
			return err
		}
	}
}

// describeSend names the queue and the kind only where all tasks share them.
func describeSend(tasks []queue.Task) (string, []attribute.KeyValue) {
	name := "send"
	attributes := []attribute.KeyValue{system, semconv.MessagingOperationTypeSend, semconv.MessagingOperationName(name)}
	if destination, ok := shared(tasks, queue.Task.Queue); ok {
		name += " " + destination
		attributes = append(attributes, semconv.MessagingDestinationName(destination))
	}
	if kind, ok := shared(tasks, queue.Task.Kind); ok {
		attributes = append(attributes, kindKey.String(kind))
	}
	if len(tasks) > 1 {
		attributes = append(attributes, semconv.MessagingBatchMessageCount(len(tasks)))
	}
	return name, attributes
}

func shared(tasks []queue.Task, field func(queue.Task) string) (string, bool) {
	first := field(tasks[0])
	return first, !slices.ContainsFunc(tasks, func(t queue.Task) bool { return field(t) != first })
}

// attach adds the headers to each task, shortest first. One that does not fit
// is left out: baggage comes from callers upstream, and must not get a task refused.
func attach(tasks []queue.Task, headers propagation.MapCarrier) {
	names := headers.Keys()
	slices.SortFunc(names, func(a, b string) int { return len(headers[a]) - len(headers[b]) })
	for _, name := range names {
		header := queue.Header(name, headers[name])
		for i, task := range tasks {
			if with := task.With(header); with.Err() == nil {
				tasks[i] = with
			}
		}
	}
}

// Worker returns middleware for [worker.Config]. It runs each attempt in a
// "process" span, with the producer's baggage. An error or a panic marks the
// span as failed, and a snooze does not.
func Worker(config Config) worker.Middleware {
	tracer, propagator := config.tools()
	return func(next queue.Handler[*worker.Attempt]) queue.Handler[*worker.Attempt] {
		return func(ctx context.Context, attempt *worker.Attempt) error {
			// A span around the worker's Run is no task's parent.
			ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
			ctx = propagator.Extract(ctx, propagation.MapCarrier(attempt.Headers))
			opts := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
				system, semconv.MessagingOperationTypeProcess, semconv.MessagingOperationName("process"),
				semconv.MessagingDestinationName(attempt.Queue), semconv.MessagingMessageID(attempt.ID),
				kindKey.String(attempt.Kind), retryCountKey.Int(attempt.RetryCount),
			)}
			if producer := trace.SpanContextFromContext(ctx); producer.IsValid() {
				opts = append(opts, trace.WithLinks(trace.Link{SpanContext: producer}))
			}
			if config.NewTrace {
				opts = append(opts, trace.WithNewRoot())
			}
			ctx, span := tracer.Start(ctx, "process "+attempt.Queue, opts...)

			err := errPanic // unless next returns
			defer func() {
				if err != nil && !retry.Classify(err).Snooze {
					fail(span, err)
				}
				span.End()
			}()
			err = next(ctx, attempt)
			return err
		}
	}
}

var errPanic = errors.New("the handler panicked")

func fail(span trace.Span, err error) {
	span.SetAttributes(semconv.ErrorType(err))
	span.SetStatus(codes.Error, store.CleanText(err.Error()))
}
