package queuetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/queuetest"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func Example() {
	t := new(standIn) // a test passes its *testing.T
	defer t.finish()

	q := queuetest.New(t)
	q.Worker.Defaults = []queue.Option{queue.MaxRetries(3), queue.Retry(retry.Policy{Initial: 10 * time.Minute, Jitter: retry.None})}
	signUp(context.Background(), q.Client, "ada@example.com")
	fmt.Println(q.Enqueued(SendEmail))

	result := q.Run(func(w *worker.Worker) {
		worker.Handle(w, SendEmail, func(context.Context, *worker.Job[Email]) error {
			return errors.New("the mail server is down")
		})
	})
	for _, e := range result.Retried {
		fmt.Println("retry in", e.Delay)
	}
	fmt.Println(result.Dead[0].Reason, "after", result.Elapsed.Truncate(time.Minute))
	// Output:
	// [{ada@example.com}]
	// retry in 10m0s
	// retry in 20m0s
	// retry in 40m0s
	// exhausted after 1h10m0s
}

// standIn takes the place of a *testing.T where there is none, or where a
// failure is what is tested.
type standIn struct{ cleanups []func() }

func (*standIn) Helper()                           {}
func (*standIn) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (s *standIn) Cleanup(f func())                { s.cleanups = append(s.cleanups, f) }

func (s *standIn) finish() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
}
