package metrics

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// Handler serves /livez, /readyz and /metrics, which has [Workers], [Queues] for
// the named queues, and the Go runtime and the process. It has a registry of its
// own. Call it before [worker.Worker.Run].
func Handler(client *queue.Client, w *worker.Worker, queues ...string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(Workers(w), Queues(client, queues...),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.Handle("GET /livez", Livez(w))
	mux.Handle("GET /readyz", Readyz(w))
	return mux
}

// Livez answers 200 while [worker.Worker.Live] holds, and otherwise 503 with the
// reason. It never depends on Redis, so an outage restarts no worker.
func Livez(w *worker.Worker) http.Handler { return probe(w.Live) }

// Readyz answers 200 while [worker.Worker.Ready] holds, and otherwise 503 with
// the reason. It makes no call to Redis.
func Readyz(w *worker.Worker) http.Handler { return probe(w.Ready) }

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}
