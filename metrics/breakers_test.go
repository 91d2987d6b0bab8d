package metrics_test

import (
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/metrics"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func TestBreakersAreCountedByStateAndNotNamedByKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	for _, key := range []string{"a", "a", "a", "b", "b"} {
		r.Put(act.Task("fail", queue.Key(key), queue.Retry(retry.Policy{Initial: time.Hour})))
	}
	w := r.Worker(worker.Config{Concurrency: 1})
	worker.Handle(w, act, perform, worker.Breaker(worker.BreakerConfig{Threshold: 1, Cooldown: time.Hour}))
	h := metrics.Handler(r.Client, w)
	r.Start(w)
	redistest.Eventually(t, "two open breakers hold three tasks", func() bool {
		samples := scrape(h)
		return samples[`rebound_breakers{queue="q",state="open"}`] == 2 &&
			samples[`rebound_breaker_waiting_tasks{queue="q"}`] == 3
	})
}
