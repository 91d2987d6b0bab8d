// Package queuetest gives a test a working queue with no server to start. It is
// the real client and the real worker on the embedded server, whose clock skips
// ahead whenever there is nothing to do but wait.
package queuetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// TB is the part of [testing.TB] that a Queue uses.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Queue is a client with a server of its own, so tests that each make one can
// run in parallel. It suits up to a few thousand tasks.
type Queue struct {
	// Client is what to hand to the code under test.
	*queue.Client
	// Worker configures the worker of [Queue.Run]. It logs nothing by default.
	Worker worker.Config
	// Timeout is the real time after which a run fails the test. The default is
	// a minute.
	Timeout time.Duration

	t     TB
	clock clock

	mu       sync.Mutex
	enqueued []queue.Task
}

// New returns an empty queue that is closed when the test ends. The options are
// those of [queue.Open].
func New(t TB, opts ...queue.Option) *Queue {
	t.Helper()
	q := &Queue{t: t}
	server, err := embedded.Start("")
	q.check(err)
	t.Cleanup(server.Close)
	q.clock.drive(server.Miniredis())
	q.Client, err = queue.Open(context.Background(), server.URL(), append(slices.Clip(opts), queue.Use(q.record))...)
	q.check(err)
	t.Cleanup(func() { _ = q.Close() }) // the server goes next
	return q
}

func (q *Queue) check(err error) {
	q.t.Helper()
	if err != nil {
		q.t.Fatalf("queuetest: %v", err)
	}
}

// record is the innermost middleware, so it sees tasks as they are stored.
func (q *Queue) record(next queue.Handler[[]queue.Task]) queue.Handler[[]queue.Task] {
	return func(ctx context.Context, tasks []queue.Task) error {
		err := next(ctx, tasks)
		refused := map[int]bool{}
		if batch, ok := errors.AsType[*queue.BatchError](err); ok {
			for _, failed := range batch.Failed {
				refused[failed.Index] = true
			}
		} else if err != nil {
			return err
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		for i, task := range tasks {
			if !refused[i] {
				q.enqueued = append(q.enqueued, task)
			}
		}
		return err
	}
}

// Tasks returns every task that an enqueue on the client has stored, in order,
// whether or not it has run since. [queue.Client.Lookup] tells more of a live one.
func (q *Queue) Tasks() []queue.Task {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.enqueued)
}

func (q *Queue) tasksOf(kind string) []queue.Task {
	return slices.DeleteFunc(q.Tasks(), func(task queue.Task) bool { return task.Kind() != kind })
}

// Enqueued returns the payloads of those [Queue.Tasks] that are of one kind, as a
// handler gets them.
func (q *Queue) Enqueued[T any](kind queue.Kind[T]) []T {
	q.t.Helper()
	tasks := q.tasksOf(kind.Name())
	payloads := make([]T, len(tasks))
	for i, task := range tasks {
		q.check(kind.Decode(task.Payload(), &payloads[i]))
	}
	return payloads
}

// RequireEnqueued ends the test unless the tasks of one kind have just these
// payloads, in any order. It compares them as they are stored. With none given,
// it requires that there be no such task.
func (q *Queue) RequireEnqueued[T any](kind queue.Kind[T], want ...T) {
	q.t.Helper()
	wanted := make([]queue.Task, len(want))
	for i, payload := range want {
		wanted[i] = kind.Task(payload)
		q.check(wanted[i].Err())
	}
	if got, want := sortedPayloads(q.tasksOf(kind.Name())), sortedPayloads(wanted); !slices.Equal(got, want) {
		q.t.Fatalf("queuetest: the tasks of kind %q differ\n got %d: %s\nwant %d: %s",
			kind.Name(), len(got), strings.Join(got, " "), len(want), strings.Join(want, " "))
	}
}

func sortedPayloads(tasks []queue.Task) []string {
	payloads := make([]string, len(tasks))
	for i, task := range tasks {
		payloads[i] = string(task.Payload())
	}
	slices.Sort(payloads)
	return payloads
}
