package metrics

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/worker"
)

// The values of the label outcome.
const (
	succeeded = "succeeded"
	retried   = "retried"
	snoozed   = "snoozed"
	dead      = "dead"
	recovered = "recovered"
)

// Any producer can name a kind. Once there are maxPairs pairs of queue and kind,
// one that has not reached a handler is counted as otherKind.
const (
	maxPairs  = 100
	otherKind = "(other)"
)

var (
	waitBuckets = []float64{.001, .005, .025, .1, .5, 2.5, 10, 60, 300, 1800, 7200}
	runBuckets  = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60, 300, 1800}
)

type workerCollector struct {
	outcomes  *prometheus.CounterVec
	wait, run *prometheus.HistogramVec

	// known is replaced whole, under mu, so that an event takes no lock and
	// hashes no label values.
	mu    sync.Mutex
	known atomic.Pointer[map[pair]*series]
	// last is the series of the latest event, which is usually that of the next.
	last atomic.Pointer[series]
}

type pair struct{ queue, kind string }

// series holds the metrics of one pair.
type series struct {
	pair
	succeeded, retried, snoozed, dead, recovered prometheus.Counter
	wait, run                                    prometheus.Observer
}

// Workers returns a collector of the workers' outcomes and of how long their
// tasks wait and run, by queue and kind. Call it before [worker.Worker.Run].
func Workers(workers ...*worker.Worker) prometheus.Collector {
	labels := []string{"queue", "kind"}
	c := &workerCollector{
		outcomes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "rebound_task_outcomes_total", Help: "Outcomes that this process has stored.",
		}, []string{"queue", "kind", "outcome"}),
		wait: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "rebound_task_wait_seconds", Help: "Time from when a task is due until an attempt starts.", Buckets: waitBuckets,
		}, labels),
		run: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "rebound_task_run_seconds", Help: "Time that an attempt spends in its handler.", Buckets: runBuckets,
		}, labels),
	}
	c.known.Store(&map[pair]*series{})
	for _, w := range workers {
		w.Observe(c.observe)
	}
	return c
}

func (c *workerCollector) Describe(ch chan<- *prometheus.Desc) {
	c.outcomes.Describe(ch)
	c.wait.Describe(ch)
	c.run.Describe(ch)
}

func (c *workerCollector) Collect(ch chan<- prometheus.Metric) {
	c.outcomes.Collect(ch)
	c.wait.Collect(ch)
	c.run.Collect(ch)
}

func (c *workerCollector) observe(e worker.Event) {
	var s *series
	switch e.Type {
	case worker.Started:
		c.seriesOf(&e).wait.Observe(e.Waited.Seconds())
		return
	case worker.Succeeded, worker.Cycled:
		s = c.seriesOf(&e)
		s.succeeded.Inc()
	case worker.RetryScheduled:
		s = c.seriesOf(&e)
		s.retried.Inc()
	case worker.Snoozed:
		s = c.seriesOf(&e)
		s.snoozed.Inc()
	case worker.Dead:
		s = c.seriesOf(&e)
		s.dead.Inc()
	case worker.ProbeFailed:
		s = c.seriesOf(&e)
	case worker.Recovered:
		c.seriesOf(&e).recovered.Inc()
		return
	default:
		return
	}
	if e.Ran > 0 { // a task can die without reaching a handler
		s.run.Observe(e.Ran.Seconds())
	}
}

func (c *workerCollector) seriesOf(e *worker.Event) *series {
	key := pair{e.Queue, e.Kind}
	if s := c.last.Load(); s != nil && s.pair == key {
		return s
	}
	if s := (*c.known.Load())[key]; s != nil {
		c.last.Store(s)
		return s
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := *c.known.Load()
	// A damaged record's kind may be any bytes, and a label must be UTF-8.
	if e.Type != worker.Started && (len(known) >= maxPairs || spec.CheckName("kind", key.kind) != nil) {
		key.kind = otherKind
	}
	if known[key] == nil {
		count := func(outcome string) prometheus.Counter {
			return c.outcomes.WithLabelValues(key.queue, key.kind, outcome)
		}
		known = maps.Clone(known)
		known[key] = &series{
			pair:      key,
			succeeded: count(succeeded), retried: count(retried), snoozed: count(snoozed), dead: count(dead), recovered: count(recovered),
			wait: c.wait.WithLabelValues(key.queue, key.kind), run: c.run.WithLabelValues(key.queue, key.kind),
		}
		c.known.Store(&known)
	}
	return known[key]
}
