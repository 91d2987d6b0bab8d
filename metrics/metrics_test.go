package metrics_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/metrics"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// A task of this kind does what its payload says.
var act = queue.NewKind[string]("act", queue.In("q"))

func perform(_ context.Context, job *worker.Job[string]) error {
	switch job.Payload {
	case "fail":
		return errors.New("refused")
	case "snooze":
		return retry.Snooze(time.Hour)
	case "linger":
		time.Sleep(30 * time.Millisecond)
	}
	return nil
}

// serve returns a worker that has not started, and its handler.
func serve(r *rig.Rig, config worker.Config) (*worker.Worker, http.Handler) {
	w := r.Worker(config)
	worker.Handle(w, act, perform)
	return w, metrics.Handler(r.Client, w)
}

func get(h http.Handler, path string) (status int, body string) {
	page := httptest.NewRecorder()
	h.ServeHTTP(page, httptest.NewRequest(http.MethodGet, path, nil))
	return page.Code, page.Body.String()
}

func awaitStatus(t *testing.T, h http.Handler, path string, want int) (body string) {
	t.Helper()
	redistest.Eventually(t, path+" answers "+http.StatusText(want), func() bool {
		var status int
		status, body = get(h, path)
		return status == want
	})
	return body
}

// scrape returns Rebound's samples by their names and labels.
func scrape(h http.Handler) map[string]float64 {
	_, body := get(h, "/metrics")
	samples := map[string]float64{}
	for _, m := range regexp.MustCompile(`(?m)^(rebound_.*) (\S+)$`).FindAllStringSubmatch(body, -1) {
		samples[m[1]], _ = strconv.ParseFloat(m[2], 64)
	}
	return samples
}

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Put(act.Task("pass"), act.Task("linger"), act.Task("snooze"), act.Task("fail", queue.MaxRetries(2), rig.Quick),
			act.Task("fail", queue.Retry(retry.Policy{Initial: time.Hour})), act.Task("pass", queue.In("unserved")))
		redistest.Eventually(t, "the tasks have waited", func() bool { return r.Count("unserved").OldestReady > 50*time.Millisecond })
		w, h := serve(r, worker.Config{})
		stop := r.Start(w)
		redistest.Eventually(t, "every outcome is stored", func() bool {
			s := r.Count("q")
			return s.Ready+s.Running == 0 && s.Dead == 1
		})
		if err := stop(); err != nil {
			t.Fatal(err)
		}

		got := scrape(h)
		for series, want := range map[string]float64{
			`rebound_task_outcomes_total{kind="act",outcome="succeeded",queue="q"}`: 2,
			`rebound_task_outcomes_total{kind="act",outcome="retried",queue="q"}`:   3,
			`rebound_task_outcomes_total{kind="act",outcome="snoozed",queue="q"}`:   1,
			`rebound_task_outcomes_total{kind="act",outcome="dead",queue="q"}`:      1,
			`rebound_task_outcomes_total{kind="act",outcome="recovered",queue="q"}`: 0,
			`rebound_task_wait_seconds_count{kind="act",queue="q"}`:                 7,
			`rebound_task_run_seconds_count{kind="act",queue="q"}`:                  7,
			`rebound_queue_outcomes_total{outcome="succeeded",queue="q"}`:           2,
			`rebound_queue_outcomes_total{outcome="retried",queue="q"}`:             3,
			`rebound_queue_outcomes_total{outcome="dead",queue="q"}`:                1,
			`rebound_queue_tasks{queue="q",state="ready"}`:                          0,
			`rebound_queue_tasks{queue="q",state="scheduled"}`:                      1,
			`rebound_queue_tasks{queue="q",state="retrying"}`:                       1,
			`rebound_queue_tasks{queue="q",state="dead"}`:                           1,
			`rebound_queue_tasks{queue="unserved",state="ready"}`:                   1,
			`rebound_queue_oldest_ready_seconds{queue="q"}`:                         0,
			`rebound_redis_up`: 1,
		} {
			if value, ok := got[series]; !ok || value != want {
				t.Errorf("%s is %v (present: %t), want %v", series, value, ok, want)
			}
		}
		for series, least := range map[string]float64{
			`rebound_task_run_seconds_sum{kind="act",queue="q"}`:   0.03,
			`rebound_task_wait_seconds_sum{kind="act",queue="q"}`:  5 * 0.04,
			`rebound_queue_oldest_ready_seconds{queue="unserved"}`: 0.05,
		} {
			if value := got[series]; value < least || value > 600 {
				t.Errorf("%s is %v, want seconds, at least %v", series, value, least)
			}
		}
	})
}

func TestAScrapeCoversABoundedNumberOfQueues(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	for i := range 203 {
		r.Put(act.Task("pass", queue.In("tenant"+strconv.Itoa(i))))
	}
	_, h := serve(r, worker.Config{})
	if omitted := scrape(h)["rebound_queues_omitted"]; omitted != 3 {
		t.Errorf("%v queues are omitted, want 3", omitted)
	}
	if n := testutil.CollectAndCount(metrics.Queues(r.Client, "tenant99", "new", "tenant99"), "rebound_queue_oldest_ready_seconds"); n != 2 {
		t.Errorf("got %d queues, want the 2 that are named", n)
	}
}

func TestAnOutageEndsReadinessButNotLivenessOrTheScrape(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Durable(t))
	w, h := serve(r, worker.Config{Lease: time.Second})
	awaitStatus(t, h, "/readyz", http.StatusServiceUnavailable)
	r.Put(act.Task("pass"))
	stop := r.Start(w)
	awaitStatus(t, h, "/readyz", http.StatusOK)
	r.Drained()

	r.Server.Kill()
	if body := awaitStatus(t, h, "/readyz", http.StatusServiceUnavailable); !strings.Contains(body, "Redis") {
		t.Errorf("/readyz says %q", body)
	}
	got := scrape(h)
	if up, ok := got["rebound_redis_up"]; !ok || up != 0 || got[`rebound_task_wait_seconds_count{kind="act",queue="q"}`] != 1 {
		t.Errorf("the scrape has %v", got)
	}
	if status, body := get(h, "/livez"); status != http.StatusOK {
		t.Errorf("/livez answers %d %s", status, body)
	}

	r.Server.Start()
	awaitStatus(t, h, "/readyz", http.StatusOK)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	awaitStatus(t, h, "/readyz", http.StatusServiceUnavailable)
}

func TestAHandlerStuckPastItsTimeoutEndsLiveness(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	w, release := r.Worker(worker.Config{}), make(chan struct{})
	worker.Handle(w, act, func(context.Context, *worker.Job[string]) error {
		<-release
		return nil
	})
	id := r.Put(act.Task("", queue.Timeout(time.Millisecond)))[0]
	r.Start(w)
	if body := awaitStatus(t, metrics.Livez(w), "/", http.StatusServiceUnavailable); !strings.Contains(body, id) {
		t.Errorf("the answer %q does not name the task", body)
	}
	close(release)
	awaitStatus(t, metrics.Livez(w), "/", http.StatusOK)
}

func TestAlertsAndTheManualNameOnlySeriesThatExist(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t, "--maxmemory", "64mb"))
	w, h := serve(r, worker.Config{})
	r.Put(act.Task("pass"))
	r.Start(w)
	r.Drained()
	samples := scrape(h)
	if limit := samples[`rebound_redis_memory_limit_bytes{server="`+r.Server.Addr()+`"}`]; limit != 64<<20 {
		t.Errorf("the memory limit is %v", limit)
	}

	selector := regexp.MustCompile(`(rebound_\w+)(?:\{(.*?)\})?`)
	for _, path := range []string{"alerts.yml", "../docs/monitoring.md"} {
		text, err := os.ReadFile(path)
		selectors := selector.FindAllStringSubmatch(string(text), -1)
		if len(selectors) == 0 {
			t.Fatalf("%s names no metric: %v", path, err)
		}
		for _, want := range selectors {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(samples)), func(series string) bool {
				got := selector.FindStringSubmatch(series)
				return strings.TrimSuffix(got[1], "_count") == want[1] && strings.Contains(got[2], want[2])
			}) {
				t.Errorf("%s names %s, which no scrape has", path, want[0])
			}
		}
	}
}

func TestEachAlertFiresOnlyForItsTrouble(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool, which comes with Prometheus, is not on PATH")
	}
	if out, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", "testdata/alerts_test.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
