package dashboard_test

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// serve starts a worker with one slot, whose tasks run until the test ends.
func (s site) serve(kind queue.Kind[json.RawMessage], queues ...string) {
	s.T.Helper()
	config := worker.Config{Name: "solo", Concurrency: 1, Grace: time.Millisecond}
	for _, name := range queues {
		config.Queues = append(config.Queues, worker.Queue{Name: name})
	}
	w := s.Worker(config)
	worker.Handle(w, kind, func(ctx context.Context, _ *worker.Job[json.RawMessage]) error {
		<-ctx.Done()
		return ctx.Err()
	})
	s.Start(w)
	redistest.Eventually(s.T, "the worker has joined", func() bool { return w.Ready() == nil })
}

func TestAllIsNotWellWhenRedisRunsOutOfMemory(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	s := newSite(rig.New(t, server), dashboard.Config{})
	must(t, s.Pause(t.Context(), "calm"))
	must(t, s.Resume(t.Context(), "calm"))
	// Beside this, what connections and scripts take is a percent or two.
	server.Do("setrange", "ballast", 64<<20, "x")
	used, err := strconv.Atoi(server.Client().InfoMap(t.Context(), "memory").Item("Memory", "used_memory"))
	must(t, err)
	for _, step := range []struct {
		percent        int
		severity, says string
	}{{50, "fine", "All is well"}, {87, "warning", "of its memory"}, {110, "critical", "is full"}, {50, "fine", "All is well"}} {
		server.Do("config", "set", "maxmemory", used*100/step.percent)
		for _, address := range []string{"", "queue?name=calm"} {
			if got := s.page(address).says(step.says).find(`class="verdict (\w+)"`); len(got) != 1 || got[0] != step.severity {
				t.Errorf("at %d%% the verdict of %q is %s, want %s", step.percent, address, got, step.severity)
			}
		}
	}
}

func TestAllIsNotWellWhenNoWorkerHandlesAKind(t *testing.T) {
	t.Parallel()
	fax := queue.NewKind[json.RawMessage]("fax")
	const complaint = "default No worker handles its tasks of kind fax"
	t.Run("in line", func(t *testing.T) {
		eachSite(t, func(t *testing.T, s site) {
			must(t, s.SetLimits(t.Context(), queue.DefaultQueue, queue.Limits{Concurrency: 1}))
			s.serve(mail, queue.DefaultQueue)
			s.Await(s.Put(mails(2)...)[0], queue.Running)
			s.Put(fax.Task([]byte("1"), queue.Delay(time.Hour)))
			s.page("").says("All is well")
			s.Put(fax.Task([]byte("2")))
			s.page("").says(complaint)
		})
	})
	t.Run("put back", func(t *testing.T) {
		eachSite(t, func(t *testing.T, s site) {
			s.serve(mail, queue.DefaultQueue)
			s.Await(s.Put(fax.Task([]byte("1")))[0], queue.Scheduled)
			redistest.Eventually(t, "the overview names the kind", func() bool {
				page := s.page("")
				return strings.Contains(page.text(), complaint) && strings.Contains(page.body, "kind=fax&amp;queue=default&amp;state=scheduled")
			})
			s.serve(fax, queue.DefaultQueue)
			s.page("").says("All is well")
		})
	})
}

func TestAWorkerThatIsBusyWithAnotherQueueIsNotIdle(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.serve(mail, "calm", "rush")
	s.page("queue?name=calm").says("solo 0 / 1 Idle")
	s.Await(s.Put(mails(1, queue.In("rush"))...)[0], queue.Running)
	s.page("queue?name=calm").says("solo 1 / 1 Busy with rush")
	s.page("queue?name=rush").says("solo 1 / 1 mail")
}
