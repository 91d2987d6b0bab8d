package queuetest_test

import (
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queuetest"
)

func TestTheClockGoesOnBetweenRuns(t *testing.T) {
	t.Parallel()
	const passed = 20 * time.Millisecond
	q := queuetest.New(t)
	q.RunFor(time.Hour, succeed)
	ended := q.Now()
	redistest.Eventually(t, "time has passed", func() bool { return q.Now().Sub(ended) >= passed })

	enqueue(t, q, ping.Task(1))
	if got := q.Now().Sub(ended); got < passed {
		t.Fatalf("an enqueue set the clock back to %s after the run", got)
	}
	// Reading is enough: the clock does not wait for the next enqueue.
	redistest.Eventually(t, "the task has aged", func() bool {
		stats, err := q.Stats(t.Context(), "left")
		return err == nil && stats[0].OldestReady >= passed
	})
}
