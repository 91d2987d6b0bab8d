package queue

import (
	"context"
	"slices"
)

// Handler does one piece of work: enqueuing a []Task on a producer, or running a
// *worker.Attempt on a worker.
type Handler[T any] func(ctx context.Context, subject T) error

// Middleware wraps a Handler, to act before and after it.
type Middleware[T any] func(next Handler[T]) Handler[T]

// chain wraps handler in middleware, the first outermost.
func chain[T any](handler Handler[T], middleware ...Middleware[T]) Handler[T] {
	for _, wrap := range slices.Backward(middleware) {
		handler = wrap(handler)
	}
	return handler
}
