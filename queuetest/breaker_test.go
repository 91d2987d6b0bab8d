package queuetest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/queuetest"
	"github.com/reboundq/rebound/worker"
)

func TestARunSkipsABreakersCooldowns(t *testing.T) {
	t.Parallel()
	q, ping := queuetest.New(t), queue.NewKind[int]("ping", queue.MaxRetries(1))
	for i := range 20 {
		if _, err := q.Enqueue(t.Context(), ping.Task(i)); err != nil {
			t.Fatal(err)
		}
	}
	back := q.Now().Add(10 * time.Minute)
	result := q.Run(func(w *worker.Worker) {
		worker.Handle(w, ping, func(context.Context, *worker.Job[int]) error {
			if q.Now().Before(back) {
				return errors.New("down")
			}
			return nil
		}, worker.Breaker(worker.BreakerConfig{}))
	})
	if len(result.Succeeded) != 20 || result.Elapsed < 10*time.Minute {
		t.Errorf("%d succeeded and %d died in %s", len(result.Succeeded), len(result.Dead), result.Elapsed)
	}
}
