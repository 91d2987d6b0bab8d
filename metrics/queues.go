package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reboundq/rebound/queue"
)

const (
	// maxQueues bounds the series, and the calls of a scrape, when no queues are named.
	maxQueues = 200
	// scrapeLimit is well inside Prometheus's default timeout of 10 seconds, so
	// that a silent Redis does not cost a scrape its other metrics.
	scrapeLimit = 3 * time.Second
)

var (
	redisUp = prometheus.NewDesc("rebound_redis_up",
		"Whether this scrape could read the queues from Redis.", nil, nil)
	redisUsed = prometheus.NewDesc("rebound_redis_memory_used_bytes",
		"Memory that a Redis primary uses.", []string{"server"}, nil)
	redisLimit = prometheus.NewDesc("rebound_redis_memory_limit_bytes",
		"A Redis primary's maxmemory, where it has one.", []string{"server"}, nil)
	queuesOmitted = prometheus.NewDesc("rebound_queues_omitted",
		"Queues left out of this scrape because there are too many.", nil, nil)
	queueTasks = prometheus.NewDesc("rebound_queue_tasks",
		"Tasks in a queue, by state.", []string{"queue", "state"}, nil)
	queueOldest = prometheus.NewDesc("rebound_queue_oldest_ready_seconds",
		"How long the task at the head of a queue has been due.", []string{"queue"}, nil)
	queueOutcomes = prometheus.NewDesc("rebound_queue_outcomes_total",
		"Outcomes stored by all of a queue's workers.", []string{"queue", "outcome"}, nil)
)

type queueCollector struct {
	client *queue.Client
	names  []string
}

// Queues returns a collector of what Redis holds: the depths, oldest ready task,
// breakers and outcome totals of the named queues, and the server's memory. With no names
// it takes the first 200 queues. It reads Redis at each scrape, at a cost that
// does not depend on the number of tasks; if it cannot, rebound_redis_up is 0.
func Queues(client *queue.Client, names ...string) prometheus.Collector {
	return queueCollector{client, slices.Compact(slices.Sorted(slices.Values(names)))}
}

func (queueCollector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{redisUp, redisUsed, redisLimit, queuesOmitted, queueTasks, queueOldest, queueOutcomes, breakerStates, breakerWaiting} {
		ch <- desc
	}
}

func (c queueCollector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeLimit)
	defer cancel()
	up := 0.0
	if c.collectQueues(ctx, ch) == nil && c.collectServers(ctx, ch) == nil {
		up = 1
	}
	sink(ch).gauge(redisUp, up)
}

func (c queueCollector) collectQueues(ctx context.Context, out sink) error {
	names, omitted := c.names, 0
	if len(names) == 0 {
		all, err := c.client.Queues(ctx)
		if err != nil {
			return err
		}
		names, omitted = all[:min(len(all), maxQueues)], max(len(all)-maxQueues, 0)
	}
	stats, err := c.client.Stats(ctx, names...)
	if err != nil {
		return err
	}
	out.gauge(queuesOmitted, float64(omitted))
	for _, s := range stats {
		for state, n := range map[queue.State]int64{
			queue.Ready: s.Ready, queue.Running: s.Running, queue.Scheduled: s.Scheduled,
			queue.Retrying: s.Retrying, queue.Waiting: s.Waiting, queue.Dead: s.Dead,
		} {
			out.gauge(queueTasks, float64(n), s.Queue, string(state))
		}
		out.gauge(queueOldest, s.OldestReady.Seconds(), s.Queue)
		for outcome, n := range map[string]int64{succeeded: s.Totals.Succeeded, retried: s.Totals.Retried, dead: s.Totals.Died} {
			out.send(queueOutcomes, prometheus.CounterValue, float64(n), s.Queue, outcome)
		}
		if err := c.collectBreakers(ctx, out, s.Queue); err != nil {
			return err
		}
	}
	return nil
}

func (c queueCollector) collectServers(ctx context.Context, out sink) error {
	servers, err := c.client.Memory(ctx)
	if err != nil {
		return err
	}
	for _, server := range servers {
		out.gauge(redisUsed, float64(server.Used), server.Addr)
		if server.Limit > 0 {
			out.gauge(redisLimit, float64(server.Limit), server.Addr)
		}
	}
	return nil
}

// A sink takes the samples of one scrape.
type sink chan<- prometheus.Metric

func (s sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.send(desc, prometheus.GaugeValue, value, labels...)
}

func (s sink) send(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s <- metric
}
