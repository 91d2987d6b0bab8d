package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var _ = register(&scenario{
	name: "dashboard", group: "monitoring", rank: 10,
	title: "slowest dashboard page, with a million tasks stored", unit: milliseconds,
	tasks:  sizes{rebound: 1_000_000},
	target: target{must: 100, longestCall: 10 * time.Millisecond},
	run:    timePages,
})

// pageVisits is how often each page is fetched. Its time is the median.
const pageVisits = 5

// A visit is a page, and text that it must hold once all of it has loaded.
type visit struct{ name, address, want string }

func timePages(t *trial) error {
	visits, err := storeEveryState(t)
	if err != nil {
		return err
	}
	handler, err := dashboard.New(t.rebound().Client, dashboard.Config{})
	if err != nil {
		return err
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	var slowest time.Duration
	var notes []string
	err = t.timed(func() error {
		for _, v := range visits {
			took, note, err := t.visit(server.URL, v)
			if err != nil {
				return fmt.Errorf("%s: %w", v.name, err)
			}
			slowest, notes = max(slowest, took), append(notes, note)
		}
		return nil
	})
	t.value, t.note = slowest.Seconds()*1000, strings.Join(notes, ", ")+"."
	return err
}

// visit times a page, and then whatever loads behind it, as a browser would ask.
func (t *trial) visit(base string, v visit) (median time.Duration, note string, err error) {
	times := make([]time.Duration, pageVisits)
	var page string
	for i := range times {
		if page, times[i], err = t.fetch(base + v.address); err != nil {
			return 0, "", err
		}
	}
	slices.Sort(times)
	median = times[pageVisits/2]
	note = fmt.Sprintf("%s %s ms", v.name, figure(median.Seconds()*1000))
	if strings.Contains(page, "data-pending") {
		var behind time.Duration
		page, behind, err = t.fetch(base + v.address + "&wait")
		note += fmt.Sprintf(" (%s s behind it)", figure(behind.Seconds()))
	}
	if err == nil && !strings.Contains(page, v.want) {
		err = fmt.Errorf("the page does not hold %q", v.want)
	}
	return median, note, err
}

func (t *trial) fetch(url string) (page string, took time.Duration, err error) {
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", 0, err
	}
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), time.Since(began), err
}

// storeEveryState leaves half of the trial's tasks dead, and an eighth each ready,
// scheduled, retrying and waiting, beside a busy worker, a schedule and some flows.
func storeEveryState(t *trial) ([]visit, error) {
	r := t.rebound()
	r.taskOptions = func(seq int) []queue.Option {
		switch seq % 8 {
		case 0:
			return []queue.Option{queue.In("unserved")}
		case 1:
			return []queue.Option{queue.Delay(time.Hour)}
		case 2:
			return []queue.Option{queue.In("unserved"), queue.Key("tenant"), queue.Ordered()}
		}
		return []queue.Option{queue.Retry(retry.Policy{Initial: time.Hour})}
	}
	if err := t.fill(); err != nil {
		return nil, err
	}
	w, err := worker.New(r.Client, worker.Config{Name: "busy", Concurrency: 100, Grace: time.Millisecond, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	const hanging, flows = 50, 1000
	hang := queue.NewKind[int]("hang", queue.In("slow"))
	worker.Handle(w, hang, func(ctx context.Context, _ *worker.Job[int]) error {
		<-ctx.Done()
		return ctx.Err()
	})
	worker.Handle(w, r.kinds[0], func(_ context.Context, job *worker.Job[payload]) error {
		if job.Payload.Seq%8 == 3 {
			return errors.New("try later")
		}
		return retry.Permanent(errFatal)
	})
	w.Schedule(worker.Cron{Name: "leap-day", Schedule: "0 0 29 2 *", Task: hang.Task(0)})
	t.background(w.Run)

	ids, err := r.EnqueueAll(t.ctx, slices.Repeat([]queue.Task{hang.Task(0)}, hanging))
	var f *flow.Flow
	for i := 0; i < flows && err == nil; i++ {
		g := flow.New("order")
		g.Approval("review", time.Hour).Then("ship", hang.Task(i))
		f, err = flow.Start(t.ctx, r.Client, g)
	}
	if err != nil {
		return nil, err
	}
	served := t.setup.queues()[0]
	err = t.await("the failing tasks to have run", func() (bool, error) {
		stats, err := r.Stats(t.ctx, served, "slow")
		return err == nil && stats[0].Ready+stats[1].Ready == 0 && stats[0].Running+stats[1].Running == hanging, err
	})
	const row = `name="task"`
	return []visit{
		{"overview", "/?range=hour", "unserved"},
		{"day", "/?range=day", "unserved"},
		{"queue", "/queue?name=" + served, "Throughput"},
		{"ready", "/tasks?state=ready", row},
		{"running", "/tasks?state=running", row},
		{"scheduled", "/tasks?state=scheduled", row},
		{"retrying", "/tasks?state=retrying", row},
		{"waiting", "/tasks?state=waiting", row},
		{"task search", "/tasks?state=ready&kind=none", "No task matches"},
		{"task", "/task?id=" + ids[0], "Timeline"},
		{"dead", "/dead?", row},
		{"dead search", "/dead?error=none+such", "No task matches"},
		{"workers", "/workers?", "busy"},
		{"cron", "/cron?", "leap-day"},
		{"flows", "/flows?", "order"},
		{"flow", "/flow?id=" + f.ID, "needs an answer"},
	}, err
}
