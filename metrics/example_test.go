package metrics_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/metrics"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func Example() {
	server, err := embedded.Start("") // in place of a Redis
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	q, err := queue.Open(ctx, server.URL())
	if err != nil {
		log.Fatal(err)
	}
	defer q.Close()
	w, err := worker.New(q, worker.Config{})
	if err != nil {
		log.Fatal(err)
	}

	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(metrics.Workers(w), metrics.Queues(q))
	mux.Handle("/livez", metrics.Livez(w))
	mux.Handle("/readyz", metrics.Readyz(w))
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	greet := queue.NewKind[string]("greet")
	worker.Handle(w, greet, func(context.Context, *worker.Job[string]) error {
		stop()
		return nil
	})
	if _, err := q.Enqueue(ctx, greet.Task("Ada")); err != nil {
		log.Fatal(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}

	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.Contains(line, `outcome="succeeded"`) {
			fmt.Print(line)
		}
	}
	// Output:
	// rebound_queue_outcomes_total{outcome="succeeded",queue="default"} 1
	// rebound_task_outcomes_total{kind="greet",outcome="succeeded",queue="default"} 1
}
