package alert_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/reboundq/rebound/alert"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

type doom struct{ Error, Secret string }

var doomed = queue.NewKind[doom]("doomed")

// kill enqueues n tasks that die of format, which gets each one's number.
func kill(r *rig.Rig, n int, format string) {
	tasks := make([]queue.Task, n)
	for i := range tasks {
		tasks[i] = doomed.Task(doom{fmt.Sprintf(format, i), "in-the-payload"})
	}
	r.Put(tasks...)
}

// start runs a worker with alerts until stop is called.
func start(r *rig.Rig, config alert.Config) (stop func()) {
	r.T.Helper()
	w := r.Worker(worker.Config{})
	worker.Handle(w, doomed, func(_ context.Context, job *worker.Job[doom]) error {
		return retry.Permanent(errors.New(job.Payload.Error))
	})
	alerter, err := alert.Attach(w, r.Client, config)
	if err != nil {
		r.T.Fatal(err)
	}
	r.T.Cleanup(alerter.Close)
	stopWorker := r.Start(w)
	return func() {
		if err := stopWorker(); err != nil {
			r.T.Error(err)
		}
		alerter.Close()
	}
}

// hook is a webhook that keeps the bodies which it accepts.
type hook struct {
	rig.Log[string]
	url    string
	status atomic.Int32
}

func newHook(t *testing.T) *hook {
	h := new(hook)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if status := h.status.Load(); status != 0 {
			w.Header().Set("Location", "/T0KEN/elsewhere")
			http.Error(w, r.URL.String(), int(status))
			return
		}
		h.Add(string(body))
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/T0KEN?key=T0KEN"
	return h
}

func webhook(t *testing.T, url string, format alert.Format) alert.Target {
	t.Helper()
	target, err := alert.Webhook(url, format)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// counts adds up the messages so far, by text.
func (h *hook) counts(t *testing.T) (total int, byText map[string]int) {
	byText = map[string]int{}
	for _, body := range h.All() {
		var m struct {
			Dead  int
			Items []struct {
				Text  string
				Count int
			}
		}
		if err := json.Unmarshal([]byte(body), &m); err != nil {
			t.Fatal(err)
		}
		total += m.Dead
		for _, item := range m.Items {
			byText[item.Text] += item.Count
		}
	}
	return total, byText
}

func (h *hook) await(t *testing.T, deaths int) map[string]int {
	t.Helper()
	redistest.Eventually(t, "every death is reported", func() bool { total, _ := h.counts(t); return total >= deaths })
	total, byText := h.counts(t)
	if total != deaths {
		t.Fatalf("%d deaths are reported, want %d", total, deaths)
	}
	return byText
}

func TestAnAlertHoldsNothingThatAnErrorQuotes(t *testing.T) {
	t.Parallel()
	r, h := rig.New(t, redistest.Mini(t)), newHook(t)
	start(r, alert.Config{Targets: []alert.Target{webhook(t, h.url, "")}, Every: 20 * time.Millisecond})
	for _, quote := range []string{`"Jane \"J\" Doe"`, `'Jane Doe'`, "`Jane Doe`", `{name: Jane}`, `"Jane D`} {
		kill(r, 1, "row %d: can't parse "+quote)
	}
	if got := h.await(t, 5); got["row *: can't parse *"] != 5 {
		t.Errorf("got %v", got)
	}
}

func TestAWorkerThatSawNoDeathSendsWhatAnotherLeftBehind(t *testing.T) {
	t.Parallel()
	r, h := rig.New(t, redistest.Mini(t)), newHook(t)
	targets := []alert.Target{webhook(t, h.url, "")}
	idle, err := alert.Attach(r.Worker(worker.Config{}), r.Client, alert.Config{Targets: targets, Every: 20 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	stop := start(r, alert.Config{Targets: targets, Every: time.Hour})
	kill(r, 1, "first %d")
	h.await(t, 1)
	kill(r, 50, "later %d")
	r.Drained()
	stop()
	endPeriod(r)
	h.await(t, 51)
}

func endPeriod(r *rig.Rig) {
	for _, key := range r.Server.Client().Keys(r.T.Context(), "*:alert:*").Val() {
		r.Server.Do("HSET", key, "quiet", 0)
	}
}

func TestTenThousandDeathsOnThreeWorkersMakeOneMessageAPeriod(t *testing.T) {
	t.Parallel()
	r, h := rig.New(t, redistest.Real(t)), newHook(t)
	config := alert.Config{Targets: []alert.Target{webhook(t, h.url, "")}, Every: time.Hour}
	stops := []func(){start(r, config), start(r, config), start(r, config)}
	kill(r, 9000, "timeout on port %d")
	kill(r, 1000, "HTTP 404 for user%d@example.com")
	r.Drained()
	for _, stop := range stops {
		stop()
	}
	if n := len(h.All()); n != 1 {
		t.Fatalf("%d messages within the hour", n)
	}

	// The period ends, and the next worker to start finds what was held back.
	endPeriod(r)
	config.Every = 50 * time.Millisecond
	start(r, config)
	if got := h.await(t, 10_000); got["timeout on port *"] != 9000 || got["HTTP 404 for *"] != 1000 {
		t.Errorf("got %v", got)
	}
	if all := strings.Join(h.All(), ""); strings.Contains(all, "in-the-payload") || len(h.All()) > 2 {
		t.Errorf("the messages are %s", all)
	}
	redistest.Eventually(t, "Redis holds nothing of the alerts", func() bool {
		return len(r.Server.Client().Keys(t.Context(), "*:alert:*").Val()) == 0
	})
}

func TestCausesThatDoNotFoldAreBoundedAndAllCounted(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		h := newHook(t)
		start(r, alert.Config{Targets: []alert.Target{webhook(t, h.url, alert.JSON)}, Every: 200 * time.Millisecond})
		kill(r, 300, "exit status %d")
		h.await(t, 300)
		for _, body := range h.All() {
			if n := strings.Count(body, `"count"`); n > 51 {
				t.Errorf("a message has %d items", n)
			}
		}
	})
}

func TestABrokenTargetHoldsUpNothingLosesNothingAndKeepsItsSecret(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		good, failing, redirecting := newHook(t), newHook(t), newHook(t)
		failing.status.Store(http.StatusInternalServerError)
		redirecting.status.Store(http.StatusFound)
		release := make(chan struct{})
		hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
		t.Cleanup(hanging.Close)
		defer close(release)
		cutting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		t.Cleanup(cutting.Close)

		core, logs := observer.New(zap.WarnLevel)
		config := alert.Config{Every: 50 * time.Millisecond, Logger: zap.New(core)}
		for _, url := range []string{hanging.URL + "/T0KEN", cutting.URL + "/T0KEN", failing.url, redirecting.url, good.url} {
			config.Targets = append(config.Targets, webhook(t, url, ""))
		}
		start(r, config)
		for round := range 2 {
			kill(r, 50, "boom %d")
			good.await(t, 50*(round+1))
		}
		for _, want := range []string{"HTTP 500", "HTTP 302", cutting.URL} {
			redistest.Eventually(t, "a warning says "+want, func() bool {
				return logs.Filter(func(e observer.LoggedEntry) bool { return strings.Contains(fmt.Sprint(e.ContextMap()), want) }).Len() > 0
			})
		}
		failing.status.Store(0)
		failing.await(t, 100)
		for _, entry := range logs.All() {
			if text := fmt.Sprint(entry.ContextMap()); strings.Contains(text, "T0KEN") {
				t.Fatalf("the log holds the secret: %s", text)
			}
		}
	})
}

func TestChatsGetTaskTextAsText(t *testing.T) {
	t.Parallel()
	r, slack, teams := rig.New(t, redistest.Mini(t)), newHook(t), newHook(t)
	start(r, alert.Config{Targets: []alert.Target{webhook(t, slack.url, alert.Slack), webhook(t, teams.url, alert.Teams)}, Every: time.Millisecond})
	kill(r, 1, "<!channel> & [a](b) %d")

	var forSlack struct {
		Text   string
		Mrkdwn *bool
	}
	body := slack.Await(t, 1)[0]
	if json.Unmarshal([]byte(body), &forSlack) != nil || forSlack.Mrkdwn == nil || *forSlack.Mrkdwn ||
		!strings.HasPrefix(forSlack.Text, "Rebound: 1 task went dead in queue default\n1 × doomed: &lt;!channel&gt; &amp; [a](b) * (cause ") {
		t.Errorf("Slack got %s", body)
	}
	body = teams.Await(t, 1)[0]
	if !strings.Contains(body, `"type":"AdaptiveCard"`) || !strings.Contains(body, "[a](b)") || strings.Contains(body, `"TextBlock"`) {
		t.Errorf("Teams got %s", body)
	}
}

func TestABadTargetIsRefusedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	refused := func(_ alert.Target, err error) {
		t.Helper()
		if err == nil || strings.Contains(err.Error(), "T0KEN") {
			t.Errorf("got %v", err)
		}
	}
	for _, url := range []string{"", "host/T0KEN", "ftp://host/T0KEN", "https://host:x/T0KEN"} {
		refused(alert.Webhook(url, ""))
	}
	refused(alert.Webhook("https://host/T0KEN", "xml"))
	for _, url := range []string{"", "host:25", "smtp://u:T0KEN@", "smtp://u:1/T0KEN@host", "smtp://u:#T0KEN@host", "smtp://u:T0KEN@host:99999"} {
		refused(alert.Email(url, "a@example.com", "b@example.com"))
	}
	refused(alert.Email("smtp://u:T0KEN@host", "a@example.com"))
	refused(alert.Email("smtp://u:T0KEN@host", "a@example.com", "b@example.com\r\nBcc: c@example.com"))
}
