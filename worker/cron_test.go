package worker_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// fired is one task that a schedule made.
type fired struct {
	tick    time.Time
	payload int
}

// startCron runs a worker with one schedule, and waits until it has declared it.
func startCron(r *rig.Rig, log *rig.Log[fired], c worker.Cron) (stop func() error) {
	w := r.Worker(worker.Config{})
	w.Schedule(c)
	worker.Handle(w, number, func(_ context.Context, j *job) error { log.Add(fired{j.Tick(), j.Payload}); return nil })
	stop = r.Start(w)
	redistest.Eventually(r.T, "the schedule is active", func() bool {
		all, err := r.Schedules(r.T.Context())
		return err == nil && len(all) == 1 && all[0].Active && all[0].Expression == c.Schedule
	})
	return stop
}

func TestFiveWorkersMakeOneTaskATick(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var log rig.Log[fired]
		for range 5 {
			startCron(r, &log, worker.Cron{Schedule: "* * * * * *", Task: number.Task(0)})
		}
		got := log.Await(t, 3)
		slices.SortFunc(got, func(a, b fired) int { return a.tick.Compare(b.tick) })
		for i, f := range got {
			if want := got[0].tick.Truncate(time.Second).Add(time.Duration(i) * time.Second); !f.tick.Equal(want) || f.tick.After(time.Now()) {
				t.Errorf("task %d serves %s, want %s", i, f.tick, want)
			}
		}
	})
}

func TestDowntimeGetsTheStatedCatchUp(t *testing.T) {
	t.Parallel()
	for catchUp, want := range map[int][]string{
		0:                {"2026-03-09T02:30:00-04:00"},
		2:                {"2026-03-08T03:00:00-04:00", "2026-03-09T02:30:00-04:00"},
		9:                {"2026-03-07T02:30:00-05:00", "2026-03-08T03:00:00-04:00", "2026-03-09T02:30:00-04:00"},
		worker.NoCatchUp: nil,
	} {
		server, log := redistest.Mini(t), new(rig.Log[fired])
		for _, day := range []int{6, 9, 9} {
			server.SetTime(time.Date(2026, 3, day, 17, 0, 0, 0, time.UTC))
			r := rig.New(t, server)
			stop := startCron(r, log, worker.Cron{Schedule: "30 2 * * *", Zone: "America/New_York", CatchUp: catchUp, Task: number.Task(0)})
			r.Drained()
			if err := stop(); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for _, f := range log.All() {
			got = append(got, f.tick.Format(time.RFC3339))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("with a catch-up of %d, fired %q", catchUp, got)
		}
	}
}

func TestADeployStopsTheOldFormOfASchedule(t *testing.T) {
	t.Parallel()
	r, log := rig.New(t, redistest.Real(t)), new(rig.Log[fired])
	stopOld := startCron(r, log, worker.Cron{Schedule: "* * * * * *", Task: number.Task(1)})
	log.Await(t, 1)
	stopNew := startCron(r, log, worker.Cron{Schedule: "@every 1s", Task: number.Task(2)})
	deployed := time.Now()
	for _, f := range log.Await(t, len(log.All())+3) {
		if f.tick.After(deployed) && f.payload != 2 {
			t.Errorf("the old form fired at %s", f.tick)
		}
	}

	if stopOld() != nil || stopNew() != nil {
		t.Fatal("a worker did not stop cleanly")
	}
	if all, err := r.Schedules(t.Context()); err != nil || all[0].Active || len(all[0].Next) > 0 || all[0].Last.IsZero() {
		t.Errorf("once removed: %+v, %v", all, err)
	}
}

func TestTheLaterWorkersFormReturnsAfterAnOutage(t *testing.T) {
	t.Parallel()
	r, log := rig.New(t, redistest.Real(t)), new(rig.Log[fired])
	startCron(r, log, worker.Cron{Schedule: "* * * * * *", Task: number.Task(1)})
	const key = "rebound:{default}:cron"
	redis := r.Server.Client()
	old := redis.HGet(t.Context(), key, number.Name()).Val()
	log.Await(t, 1)
	startCron(r, log, worker.Cron{Schedule: "@every 1s", Task: number.Task(2)})
	// The old worker is first back once every declaration has lapsed.
	r.Server.Do("HSET", key, number.Name(), old)
	redistest.Eventually(t, "the new form is back", func() bool {
		return strings.Contains(redis.HGet(t.Context(), key, number.Name()).Val(), "@every 1s")
	})
}

func TestAScheduleThatNobodyDeclaresIsForgotten(t *testing.T) {
	t.Parallel()
	server, log := redistest.Mini(t), new(rig.Log[fired])
	if err := startCron(rig.New(t, server), log, worker.Cron{Name: "old", Schedule: "@yearly", Task: number.Task(0)})(); err != nil {
		t.Fatal(err)
	}
	server.SetTime(time.Now().AddDate(0, 0, 8))
	startCron(rig.New(t, server), log, worker.Cron{Name: "new", Schedule: "@monthly", Task: number.Task(0)}) // waits for it to be the only one
}

func TestATickIsSkippedWhileTheLastIsLive(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	core, logs := observer.New(zap.WarnLevel)
	scheduler := r.Worker(worker.Config{Logger: zap.New(core)})
	scheduler.Schedule(worker.Cron{Schedule: "@every 1s", Task: number.Task(0, queue.UniqueFor(time.Hour)), SkipIfLive: true})
	r.Start(scheduler)
	redistest.Eventually(t, "a tick is skipped", func() bool { return logs.FilterMessageSnippet("skipped").Len() > 0 })
	if s := r.Count("default"); s.Live() != 1 {
		t.Errorf("%+v", s)
	}

	w := r.Worker(worker.Config{})
	worker.Handle(w, number, returning(nil))
	r.Start(w)
	redistest.Eventually(t, "ticks fire again", func() bool { return r.Count("default").Totals.Succeeded >= 2 })
}

func TestABadScheduleIsAnErrorFromRun(t *testing.T) {
	t.Parallel()
	r, task := rig.New(t, redistest.Mini(t)), number.Task(0)
	for want, all := range map[string][]worker.Cron{
		"zero value":     {{Schedule: "@daily"}},
		"Nowhere":        {{Schedule: "@daily", Zone: "Nowhere", Task: task}},
		"queue.ID":       {{Schedule: "@daily", Task: task.With(queue.ID("x"))}},
		"catch-up is -2": {{Schedule: "@daily", CatchUp: -2, Task: task}},
		"declared twice": {{Schedule: "@daily", Task: task}, {Schedule: "@hourly", Task: task}},
	} {
		w := r.Worker(worker.Config{})
		for _, c := range all {
			w.Schedule(c)
		}
		if err := w.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
