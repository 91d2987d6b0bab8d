package queuetest_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/queuetest"
	"github.com/reboundq/rebound/worker"
)

func TestARunSkipsTheWaitsOfARateLimit(t *testing.T) {
	t.Parallel()
	q, kind := queuetest.New(t), queue.NewKind[int]("limited")
	if err := q.SetLimits(t.Context(), queue.DefaultQueue, queue.Limits{Rate: 2, Per: time.Hour}); err != nil {
		t.Fatal(err)
	}
	if _, err := q.EnqueueAll(t.Context(), slices.Repeat([]queue.Task{kind.Task(0)}, 5)); err != nil {
		t.Fatal(err)
	}
	result := q.Run(func(w *worker.Worker) {
		worker.Handle(w, kind, func(context.Context, *worker.Job[int]) error { return nil })
	})
	if len(result.Succeeded) != 5 || result.Elapsed.Truncate(time.Hour) != 2*time.Hour {
		t.Errorf("%d succeeded in %s", len(result.Succeeded), result.Elapsed)
	}
}
