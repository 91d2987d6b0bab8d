package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/reboundq/rebound/metrics"
	"github.com/reboundq/rebound/worker"
)

var _ = register(&scenario{
	name: "metrics", group: "monitoring",
	title: "drain with metrics, scraped every second", unit: tasksPerSecond,
	tasks:  sizes{rebound: 250_000},
	target: target{must: 0.9, system: rebound, scenario: "drain"},
	run: func(t *trial) error {
		r := t.rebound()
		r.onWorker = func(ctx context.Context, w *worker.Worker) error {
			go scrape(ctx, metrics.Handler(r.Client, w))
			return nil
		}
		return drainBacklog(t)
	},
})

func scrape(ctx context.Context, handler http.Handler) {
	for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/metrics", nil))
	}
}
