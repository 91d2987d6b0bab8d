package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reboundq/rebound/queue"
)

// There is a breaker for each key, so they are counted rather than named.
var (
	breakerStates = prometheus.NewDesc("rebound_breakers",
		"A queue's circuit breakers that are not closed, by state.", []string{"queue", "state"}, nil)
	breakerWaiting = prometheus.NewDesc("rebound_breaker_waiting_tasks",
		"Tasks that a queue's circuit breakers hold.", []string{"queue"}, nil)
)

func (c queueCollector) collectBreakers(ctx context.Context, out sink, name string) error {
	breakers, err := c.client.Breakers(ctx, name)
	if err != nil {
		return err
	}
	counts, waiting := map[queue.BreakerState]int{}, int64(0)
	for _, b := range breakers {
		counts[b.State]++
		waiting += b.Waiting
	}
	for _, state := range []queue.BreakerState{queue.BreakerOpen, queue.BreakerProbing, queue.BreakerRamping} {
		out.gauge(breakerStates, float64(counts[state]), name, string(state))
	}
	out.gauge(breakerWaiting, float64(waiting), name)
	return nil
}
