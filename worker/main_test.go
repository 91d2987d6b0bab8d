package worker_test

import (
	"context"
	"errors"
	"testing"

	"go.uber.org/goleak"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	number  = queue.NewKind[int]("number")
	errBoom = errors.New("boom")
)

type job = worker.Job[int]

func numbers(n int, opts ...queue.Option) []queue.Task {
	tasks := make([]queue.Task, n)
	for i := range tasks {
		tasks[i] = number.Task(i, opts...)
	}
	return tasks
}

func returning(err error) func(context.Context, *job) error {
	return func(context.Context, *job) error { return err }
}

// gate blocks handlers until it is opened, or the test ends.
func gate(t *testing.T) (opened <-chan struct{}, open func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	return ctx.Done(), cancel
}
