package worker_test

import (
	"context"
	"fmt"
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

func setLimits(t *testing.T, r *rig.Rig, limits queue.Limits) {
	t.Helper()
	if err := r.SetLimits(t.Context(), "default", limits); err != nil {
		t.Fatal(err)
	}
}

func awaitCounts(t *testing.T, r *rig.Rig, ready, running, waiting int64) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprintf("%d are ready, %d running and %d waiting", ready, running, waiting), func() bool {
		s := r.Count("default")
		return s.Ready == ready && s.Running == running && s.Waiting == waiting
	})
}

// unhurried is a worker that calls Redis only when it has a reason to.
func unhurried(concurrency int) worker.Config {
	return worker.Config{Concurrency: concurrency, Lease: time.Hour}
}

func TestOneKeysFloodTakesNoOtherKeysSlots(t *testing.T) {
	t.Parallel()
	for _, limitFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("limit first ", limitFirst), func(t *testing.T) {
			t.Parallel()
			const flood, others = 5000, 200
			r := rig.New(t, redistest.Real(t))
			if limitFirst {
				setLimits(t, r, queue.Limits{PerKey: 5})
			}
			tasks := numbers(flood, queue.Key("flood"))
			for i := range others {
				tasks = append(tasks, number.Task(i, queue.Key(fmt.Sprint(i))), number.Task(i))
			}
			r.Put(tasks...)
			setLimits(t, r, queue.Limits{PerKey: 5})

			opened, open := gate(t)
			running := newCrowd()
			w := r.Worker(unhurried(6))
			worker.Handle(w, number, func(_ context.Context, j *job) error {
				if leave := running.enter(j.Key); j.Key == "flood" {
					defer leave()
					<-opened
				}
				return nil
			})
			r.Start(w)
			awaitCounts(t, r, 0, 5, flood-5)
			open()
			r.Drained()
			if s := r.Count("default"); running.peak("flood") > 5 || s.Totals.Succeeded != flood+2*others {
				t.Errorf("%d ran at once; %+v", running.peak("flood"), s)
			}
			leavesNoKeys(t, r)
		})
	}
}

func TestThePerKeyLimitCanBeRaisedLoweredAndLiftedWhileTasksWait(t *testing.T) {
	t.Parallel()
	const keys, each = 300, 5 // more keys than one step takes
	r := rig.New(t, redistest.Real(t))
	setLimits(t, r, queue.Limits{PerKey: 1})
	for key := range keys {
		r.Put(numbers(each, queue.Key(fmt.Sprint(key)))...)
	}
	awaitCounts(t, r, keys, 0, keys*(each-1))
	setLimits(t, r, queue.Limits{PerKey: 4})
	setLimits(t, r, queue.Limits{PerKey: 2})

	opened, open := gate(t)
	w := r.Worker(unhurried(keys * each))
	worker.Handle(w, number, func(context.Context, *job) error { <-opened; return nil })
	r.Start(w)
	awaitCounts(t, r, 0, 2*keys, keys*(each-2))
	setLimits(t, r, queue.Limits{PerKey: 3})
	awaitCounts(t, r, 0, 3*keys, keys*(each-3))
	setLimits(t, r, queue.Limits{})
	awaitCounts(t, r, 0, keys*each, 0)
	open()
	leavesNoKeys(t, r)
}

func TestTheConcurrencyLimitHoldsAcrossWorkersAndAFreedSlotWakesThem(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		setLimits(t, r, queue.Limits{Concurrency: 3})
		r.Put(numbers(60)...)
		running := newCrowd()
		start := func(opened <-chan struct{}, config worker.Config) func() error {
			w := r.Worker(config)
			worker.Handle(w, number, func(ctx context.Context, _ *job) error {
				defer running.enter("")()
				select {
				case <-opened:
				case <-ctx.Done():
				}
				return ctx.Err()
			})
			return r.Start(w)
		}
		hasty := unhurried(10)
		hasty.Grace = time.Millisecond
		stop := start(nil, hasty)
		awaitCounts(t, r, 57, 3, 0)

		opened, open := gate(t)
		start(opened, unhurried(10))
		start(opened, unhurried(10))
		redistest.Eventually(t, "all have called", func() bool {
			workers, _ := r.Workers(t.Context())
			return len(workers) == 3
		})
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		awaitCounts(t, r, 57, 3, 0)
		setLimits(t, r, queue.Limits{Concurrency: 5})
		awaitCounts(t, r, 55, 5, 0)
		open()
		r.Drained()
		if running.peak("") > 5 {
			t.Errorf("%d ran at once", running.peak(""))
		}
	})
}

func TestARateLimitedWorkerGoesOnByItselfAndDoesNotPoll(t *testing.T) {
	t.Parallel()
	const windows, window = 4, 150 * time.Millisecond
	r := rig.New(t, redistest.Real(t))
	setLimits(t, r, queue.Limits{Rate: 1, Per: window})
	r.Put(numbers(windows + 1)...)
	var last atomic.Int64
	done := make(chan struct{})
	w := r.Worker(unhurried(10))
	worker.Handle(w, number, func(context.Context, *job) error {
		if last.Add(1) == windows+1 {
			close(done)
		}
		return nil
	})
	r.Server.Do("config", "resetstat")
	begun := time.Now()
	r.Start(w)
	select {
	case <-done:
	case <-time.After(redistest.Patience):
		t.Fatalf("only %d ran", last.Load())
	}
	var calls int
	_, stat, _ := strings.Cut(r.Server.Client().Info(t.Context(), "commandstats").Val(), "cmdstat_evalsha:calls=")
	if _, err := fmt.Sscanf(stat, "%d", &calls); err != nil || calls > 5*(windows+1) || time.Since(begun) < windows*window {
		t.Errorf("%d tasks took %d calls and %s (%v)", windows+1, calls, time.Since(begun), err)
	}
}

func TestTheLatestChangeOfALimitWinsAndARestartIsNoChange(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		deploy := func(declared *queue.Limits, want queue.Limits) {
			t.Helper()
			r.Put(number.Task(0))
			w := r.Worker(worker.Config{Queues: []worker.Queue{{Name: "default", Limits: declared}}})
			worker.Handle(w, number, returning(nil))
			stop := r.Start(w)
			r.Drained()
			if got := r.Count("default").Limits; stop() != nil || got != want {
				t.Fatalf("the limits are %s, want %s", got, want)
			}
		}
		first := queue.Limits{Rate: 100, Per: time.Minute, Concurrency: 5}
		deploy(&first, first)
		byHand := queue.Limits{Rate: 100, Per: time.Minute, Concurrency: 1, PerKey: 2}
		setLimits(t, r, byHand)
		deploy(&first, byHand)
		deploy(nil, byHand)
		deploy(&queue.Limits{Concurrency: 5}, queue.Limits{Concurrency: 1, PerKey: 2})
		deploy(&queue.Limits{Concurrency: 6}, queue.Limits{Concurrency: 6, PerKey: 2})
	})
}

func TestDeclaredLimitsHoldFromTheFirstClaim(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Put(slices.Concat(numbers(10, queue.Key("k")), numbers(10))...)
		opened, _ := gate(t)
		w := r.Worker(worker.Config{Queues: []worker.Queue{{Name: "default", Limits: &queue.Limits{Concurrency: 4, PerKey: 1}}}})
		worker.Handle(w, number, func(context.Context, *job) error { <-opened; return nil })
		r.Start(w)
		awaitCounts(t, r, 7, 4, 9)
	})
}

func TestLimitsThatMakeNoSenseAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	for _, limits := range []queue.Limits{
		{Rate: 1}, {Per: time.Second}, {Rate: 1, Per: time.Microsecond}, {Rate: -1}, {Concurrency: -1}, {PerKey: -1},
	} {
		_, err := worker.New(r.Client, worker.Config{Queues: []worker.Queue{{Name: "q", Limits: &limits}}})
		if err == nil || r.SetLimits(t.Context(), "q", limits) == nil {
			t.Errorf("%#v was taken", limits)
		}
	}
}
