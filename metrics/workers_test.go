package metrics

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/reboundq/rebound/worker"
)

func TestKindsThatProducersInventAreBounded(t *testing.T) {
	t.Parallel()
	c := Workers().(*workerCollector)
	c.observe(worker.Event{Type: worker.Dead, Queue: "q", Kind: "damaged \xff"})
	for i := range 5000 {
		c.observe(worker.Event{Type: worker.Dead, Queue: "q", Kind: fmt.Sprint("invented", i)})
	}
	c.observe(worker.Event{Type: worker.Started, Queue: "q", Kind: "handled"})
	c.observe(worker.Event{Type: worker.Succeeded, Queue: "q", Kind: "handled"})

	if got := testutil.CollectAndCount(c, "rebound_task_run_seconds"); got != maxPairs+1 {
		t.Errorf("got %d pairs, want %d and the handled one", got, maxPairs)
	}
	if got, want := testutil.ToFloat64(c.outcomes.WithLabelValues("q", otherKind, dead)), 5001.0-(maxPairs-1); got != want {
		t.Errorf("%v deaths are counted as %s, want %v", got, otherKind, want)
	}
	if got := testutil.ToFloat64(c.outcomes.WithLabelValues("q", "handled", succeeded)); got != 1 {
		t.Errorf("the handled kind has %v successes", got)
	}
}

func BenchmarkOneTask(b *testing.B) {
	c := Workers().(*workerCollector)
	for b.Loop() {
		c.observe(worker.Event{Type: worker.Started, Queue: "default", Kind: "email.send", Waited: time.Second})
		c.observe(worker.Event{Type: worker.Succeeded, Queue: "default", Kind: "email.send", Ran: time.Microsecond})
	}
}
