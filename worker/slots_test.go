package worker_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestReadAheadHoardsNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	opened, _ := gate(t)
	slow := queue.NewKind[int]("slow")
	var (
		starts  rig.Log[time.Time]
		workers []*worker.Worker
	)
	for range 2 {
		w := r.Worker(worker.Config{Concurrency: 4})
		worker.Handle(w, number, returning(nil))
		worker.Handle(w, slow, func(context.Context, *job) error { starts.Add(time.Now()); <-opened; return nil })
		workers = append(workers, w)
	}
	r.Put(append(numbers(5000), slices.Repeat([]queue.Task{slow.Task(0)}, 8)...)...)
	r.Start(workers[0])
	r.Start(workers[1])
	if got := starts.Await(t, 8); got[7].Sub(got[0]) > time.Second {
		t.Errorf("the slow tasks started over %s", got[7].Sub(got[0]))
	}
}

func TestConcurrencyAndCapsAreFilledAndNeverPassed(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		opened, open := gate(t)
		var started rig.Log[string]
		w := r.Worker(worker.Config{Concurrency: 5, Queues: []worker.Queue{{Name: "bulk", Weight: 100, Slots: 2}, {Name: "urgent"}}})
		worker.Handle(w, number, func(_ context.Context, j *job) error { started.Add(j.Queue); <-opened; return nil })
		r.Start(w)
		r.Put(numbers(20, queue.In("bulk"))...)
		started.Await(t, 2)
		r.Put(numbers(20, queue.In("urgent"))...)
		started.Await(t, 5)
		bulk, urgent := r.Count("bulk"), r.Count("urgent")
		if got := started.All(); !slices.Equal(got, []string{"bulk", "bulk", "urgent", "urgent", "urgent"}) || bulk.Running != 2 || urgent.Running != 3 {
			t.Errorf("started %q, holding %d and %d", got, bulk.Running, urgent.Running)
		}
		open()
		r.Drained()
	})
}

func TestFullQueuesShareTheStartsByWeightOrStrictly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		strict      bool
		least, most int
	}{"weighted": {false, 1700, 2300}, "strict": {true, 0, 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, redistest.Real(t))
			r.Put(append(numbers(22000, queue.In("high")), numbers(4000, queue.In("low"))...)...)
			var starts, low atomic.Int64
			w := r.Worker(worker.Config{Strict: c.strict, Queues: []worker.Queue{{Name: "high", Weight: 9}, {Name: "low"}}})
			worker.Handle(w, number, func(_ context.Context, j *job) error {
				if starts.Add(1) <= 20000 && j.Queue == "low" {
					low.Add(1)
				}
				return nil
			})
			r.Start(w)
			r.Drained()
			if got := int(low.Load()); got < c.least || got > c.most {
				t.Errorf("the low queue had %d of the first 20000 starts", got)
			}
		})
	}
}

func TestLargePayloadsLeaveSlotsFreeAtMaxBytes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	blob := queue.NewKind[[]byte]("blob")
	r.Put(slices.Repeat([]queue.Task{blob.Task(make([]byte, 1<<20))}, 20)...)
	opened, open := gate(t)
	var started rig.Log[string]
	w := r.Worker(worker.Config{Concurrency: 20, MaxBytes: 3 << 20})
	worker.Handle(w, blob, func(_ context.Context, j *worker.Job[[]byte]) error { started.Add(j.ID); <-opened; return nil })
	r.Start(w)
	redistest.Eventually(t, "the rest is handed back", func() bool { return len(started.All()) >= 3 && r.Count("default").Ready == 17 })
	if got := len(started.All()); got != 3 {
		t.Errorf("%d tasks started", got)
	}
	open()
	r.Drained()
}

func TestAHandlerPastItsTimeoutKeepsItsSlotAndDecidesTheOutcome(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		opened, open := gate(t)
		var cancelled rig.Log[error]
		w := r.Worker(worker.Config{Concurrency: 1})
		worker.Handle(w, number, func(ctx context.Context, _ *job) error {
			<-ctx.Done()
			cancelled.Add(ctx.Err())
			<-opened
			return nil
		})
		r.Put(numbers(2, queue.Timeout(time.Millisecond))...)
		r.Start(w)
		redistest.Eventually(t, "the worker is not live", func() bool { return w.Live() != nil })
		if got, s := cancelled.All(), r.Count("default"); len(got) != 1 || !errors.Is(got[0], context.DeadlineExceeded) || s.Running != 1 || w.Ready() != nil {
			t.Errorf("cancelled with %v; %+v; ready: %v", got, s, w.Ready())
		}
		open()
		r.Drained()
		if got := r.Count("default").Totals; got != (queue.Totals{Succeeded: 2}) || w.Live() != nil {
			t.Errorf("%+v; live: %v", got, w.Live())
		}
	})
}

func TestShutdownWaitsOutTheGraceAndUsesNoRetry(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var (
			started     rig.Log[int]
			causes      rig.Log[error]
			interrupted rig.Log[string]
		)
		w := r.Worker(worker.Config{Concurrency: 2, Grace: time.Second})
		worker.Handle(w, number, func(ctx context.Context, j *job) error {
			started.Add(j.Payload)
			if j.Payload == 0 {
				redistest.Eventually(t, "shutdown", func() bool { return errors.Is(w.Ready(), worker.ErrShutdown) })
			} else {
				<-ctx.Done()
				causes.Add(context.Cause(ctx))
			}
			return ctx.Err()
		})
		w.Observe(func(e worker.Event) {
			if e.Type == worker.Interrupted {
				interrupted.Add(e.ID)
			}
		})
		ids := r.Put(numbers(3, queue.MaxRetries(0))...)
		stop := r.Start(w)
		started.Await(t, 2)
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		s, info := r.Count("default"), r.Await(ids[1], queue.Ready)
		if s.Ready != 2 || s.Totals != (queue.Totals{Succeeded: 1}) || len(info.Attempts) != 0 || !errors.Is(causes.All()[0], worker.ErrShutdown) {
			t.Errorf("%+v, %+v, causes %v", s, info, causes.All())
		}
		if got := interrupted.All(); !slices.Equal(got, ids[1:2]) {
			t.Errorf("interrupted %v; want only %s", got, ids[1])
		}
	})
}

func TestRunNamesAStuckHandlerAndKeepsItsTaskLeased(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	r, closing := rig.New(t, server), rig.New(t, server)
	closing.Damaged = true // it is closed, so it cannot look
	opened, open := gate(t)
	var runs rig.Log[string]
	stuck := func(_ context.Context, j *job) error { runs.Add(j.ID); <-opened; return nil }
	config := worker.Config{Grace: time.Millisecond, Lease: 1500 * time.Millisecond}
	first, second := closing.Worker(config), r.Worker(config)
	worker.Handle(first, number, stuck)
	worker.Handle(second, number, stuck)

	r.Put(number.Task(0, queue.ID("stuck-one")))
	stop := closing.Start(first)
	runs.Await(t, 1)
	r.Start(second)
	if err := stop(); err == nil || !strings.Contains(err.Error(), "stuck-one") {
		t.Errorf("Run returned %v", err)
	}
	if err := closing.Close(); err != nil {
		t.Fatal(err)
	}
	open()
	r.Drained()
	if len(runs.All()) != 1 {
		t.Errorf("runs: %q", runs.All())
	}
}

func TestABlockedObserverStopsClaimsAndLosesNoEvent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	opened, open := gate(t)
	var succeeded atomic.Int64
	w := r.Worker(worker.Config{})
	w.Observe(func(e worker.Event) {
		if e.Type == worker.Succeeded {
			<-opened
			succeeded.Add(1)
			if e.Queue == "default" && succeeded.Load() == 1 {
				panic("an observer's own fault")
			}
		}
	})
	worker.Handle(w, number, returning(nil))
	r.Put(numbers(10000)...)
	stop := r.Start(w)
	redistest.Eventually(t, "the worker holds off", func() bool {
		s := r.Count("default")
		return s.Totals.Succeeded > 4000 && s.Running == 0 && s.Ready > 0
	})
	open()
	r.Drained()
	if err := stop(); err != nil || succeeded.Load() != 10000 {
		t.Errorf("%d events; %v", succeeded.Load(), err)
	}
}

func TestBadSetUpIsAnErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	for want, config := range map[string]worker.Config{
		"concurrency":               {Concurrency: -1},
		"lease":                     {Lease: time.Millisecond},
		"grace":                     {Grace: -1},
		"named twice":               {Queues: []worker.Queue{{Name: "a"}, {Name: "a"}}},
		"queue name is empty":       {Queues: []worker.Queue{{}}},
		"negative weight":           {Queues: []worker.Queue{{Name: "a", Weight: -1}}},
		"middleware":                {Middleware: []worker.Middleware{nil}},
		"queue.In has no meaning":   {Defaults: []queue.Option{queue.In("a")}},
		"queue.MaxRetries: -1 is n": {Defaults: []queue.Option{queue.MaxRetries(-1)}},
	} {
		if _, err := worker.New(r.Client, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, setUp := range map[string]func(*worker.Worker){
		"no handlers":    func(*worker.Worker) {},
		"handler is nil": func(w *worker.Worker) { worker.Handle(w, number, nil) },
		"zero value":     func(w *worker.Worker) { worker.Handle(w, queue.Kind[int]{}, returning(nil)) },
		"queue.ID":       func(w *worker.Worker) { worker.Handle(w, queue.NewKind[int]("k", queue.ID("x")), returning(nil)) },
		"already": func(w *worker.Worker) {
			worker.Handle(w, number, returning(nil))
			worker.Handle(w, number, returning(nil))
		},
	} {
		w := r.Worker(worker.Config{})
		setUp(w)
		if err := w.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
