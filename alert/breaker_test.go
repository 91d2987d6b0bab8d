package alert_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/alert"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func TestEachBreakerIsReportedOnceAsItOpensAndClosesAndNeverAsADeath(t *testing.T) {
	t.Parallel()
	const tenants = 120 // more than a message keeps apart
	r, h := rig.New(t, redistest.Real(t)), newHook(t)
	var up, reopened atomic.Bool
	w := r.Worker(worker.Config{})
	worker.Handle(w, doomed, func(context.Context, *worker.Job[doom]) error {
		if up.Load() {
			return nil
		}
		return fmt.Errorf("refused on port %d", 8080)
	}, worker.Breaker(worker.BreakerConfig{Threshold: 1, Cooldown: 200 * time.Millisecond}))
	w.Observe(func(e worker.Event) { reopened.CompareAndSwap(false, e.Type == worker.BreakerOpened && e.Attempt > 1) })
	alerter, err := alert.Attach(w, r.Client, alert.Config{Targets: []alert.Target{webhook(t, h.url, alert.JSON)}, Every: 300 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(alerter.Close)
	for i := range tenants {
		r.Put(doomed.Task(doom{}, queue.Key(fmt.Sprint("tenant", i)), queue.Retry(retry.Policy{Initial: time.Millisecond})))
	}
	r.Start(w)

	lines := func() (dead, all int) {
		dead, byText := h.counts(t)
		for _, n := range byText {
			all += n
		}
		return dead, all
	}
	redistest.Eventually(t, "all are reported open", func() bool { _, all := lines(); return all >= tenants && reopened.Load() })
	up.Store(true)
	r.Drained()
	redistest.Eventually(t, "all are reported closed", func() bool { _, all := lines(); return all >= 2*tenants })
	bodies := strings.Join(h.All(), "\n")
	if dead, all := lines(); dead != 0 || all != 2*tenants || !strings.Contains(bodies, "Rebound: breaker closed in") ||
		!strings.Contains(bodies, `{"event":"breaker opened","kind":"doomed","key":"tenant`) || !strings.Contains(bodies, `"text":"refused on port *","count":1}`) {
		t.Errorf("%d deaths and %d lines in %s", dead, all, bodies)
	}
}
