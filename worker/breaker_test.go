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
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var (
	// staysOpen has a cooldown that outlasts the test, and quickBreaker ones that
	// are soon over.
	staysOpen    = worker.BreakerConfig{Threshold: 3, Cooldown: time.Hour}
	quickBreaker = worker.BreakerConfig{Threshold: 3, Cooldown: 10 * time.Millisecond, MaxCooldown: 40 * time.Millisecond, Ramp: 90 * time.Millisecond}
	// slowRetry keeps a failed task out of the rest of a test.
	slowRetry = queue.Retry(retry.Policy{Initial: time.Hour})
)

// service is what handlers call. It fails until it is up.
type service struct {
	up              atomic.Bool
	failed, handled atomic.Int64
	events          rig.Log[worker.Event]
}

func (s *service) call(context.Context, *job) error {
	if !s.up.Load() {
		s.failed.Add(1)
		return errBoom
	}
	s.handled.Add(1)
	return nil
}

func (s *service) serve(r *rig.Rig, concurrency int, config worker.BreakerConfig, run func(context.Context, *job) error) (stop func() error) {
	w := r.Worker(worker.Config{Concurrency: concurrency})
	worker.Handle(w, number, run, worker.Breaker(config))
	w.Observe(s.events.Add)
	return r.Start(w)
}

// await waits for at least n events of one type, and returns them.
func (s *service) await(t *testing.T, what worker.EventType, n int) (events []worker.Event) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprintf("%d events of %q", n, what), func() bool {
		events = slices.DeleteFunc(s.events.All(), func(e worker.Event) bool { return e.Type != what })
		return len(events) >= n
	})
	return events
}

func breakers(r *rig.Rig) []queue.BreakerInfo {
	r.T.Helper()
	all, err := r.Breakers(r.T.Context())
	if err != nil {
		r.T.Fatal(err)
	}
	return all
}

// atRest waits until no task is ready or running.
func atRest(r *rig.Rig) (stats queue.Stats) {
	r.T.Helper()
	redistest.Eventually(r.T, "no task is ready or running", func() bool {
		stats = r.Count(queue.DefaultQueue)
		return stats.Ready+stats.Running == 0
	})
	return stats
}

func TestAnOpenBreakerHoldsItsTasksOnEveryWorker(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		r.Put(numbers(200, slowRetry)...)
		stop := s.serve(r, 1, staysOpen, s.call)
		opened := s.await(t, worker.BreakerOpened, 1)[0]
		if opened.Kind != "number" || opened.Delay != time.Hour || opened.Attempt != 1 || opened.Err.Error() != "boom" {
			t.Errorf("the event is %+v", opened)
		}
		atRest(r)
		if err := stop(); err != nil {
			t.Fatal(err)
		}

		r.Put(numbers(100)...)
		s.serve(r, 10, staysOpen, s.call)
		if stats := atRest(r); s.failed.Load() != 3 || stats.Waiting != 297 || stats.Totals.Retried != 3 {
			t.Errorf("%d calls, and %+v", s.failed.Load(), stats)
		}
		if parked := s.await(t, worker.Parked, 297); len(parked) != 297 {
			t.Errorf("297 tasks were parked %d times", len(parked))
		}
		b := breakers(r)
		if len(b) != 1 || b[0].State != queue.BreakerOpen || b[0].Waiting != 297 || b[0].Error != "boom" ||
			b[0].ProbeAt.Sub(b[0].OpenedAt).Round(time.Second) != time.Hour {
			t.Errorf("the breakers are %+v", b)
		}
	})
}

func TestAWorkerStopsAtTheThresholdWhateverItHasReadAhead(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	var s service
	r.Put(numbers(3000, slowRetry)...)
	s.serve(r, 1, staysOpen, func(ctx context.Context, j *job) error {
		s.up.Store(j.Payload < 2000)
		return s.call(ctx, j)
	})
	if stats := atRest(r); s.failed.Load() != 3 || stats.Waiting != 997 {
		t.Errorf("%d failed calls, and %+v", s.failed.Load(), stats)
	}
}

func TestAnOutageUsesNoRetriesPastTheThresholdAndLeavesNothing(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		config := quickBreaker
		config.Window, config.Ramp = time.Second, 9*time.Millisecond
		r.Put(numbers(100, rig.Quick, queue.MaxRetries(1))...)
		s.serve(r, 1, config, s.call)
		for i, e := range s.await(t, worker.BreakerOpened, 5)[:5] {
			if want := min(10*time.Millisecond<<i, 40*time.Millisecond); e.Delay != want || e.Attempt != i+1 {
				t.Errorf("cooldown %d is %s, want %s", e.Attempt, e.Delay, want)
			}
		}
		s.await(t, worker.ProbeFailed, 4)
		s.up.Store(true)
		r.Drained()
		s.await(t, worker.BreakerClosed, 1)
		if stats := r.Count(queue.DefaultQueue); stats.Totals != (queue.Totals{Succeeded: 100, Retried: 3}) || s.handled.Load() != 100 {
			t.Errorf("%d tasks were handled, and %+v", s.handled.Load(), stats)
		}
		redistest.Eventually(t, "Redis forgets the breaker", func() bool {
			return !slices.ContainsFunc(r.Server.Client().Keys(t.Context(), "*").Val(), func(key string) bool {
				return strings.Contains(key, "breaker") || strings.Contains(key, "parked")
			})
		})
	})
}

func TestOneKeysBreakerStopsNoOtherKeyOrKind(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		other := queue.NewKind[int]("other")
		for i := range 30 {
			r.Put(number.Task(i, queue.Key("down"), slowRetry), number.Task(i, queue.Key("up")), number.Task(i), other.Task(i, queue.Key("down")))
		}
		w := r.Worker(worker.Config{Concurrency: 1})
		worker.Handle(w, other, returning(nil), worker.Breaker(staysOpen))
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			if j.Key == "down" {
				return errBoom
			}
			return nil
		}, worker.Breaker(staysOpen))
		r.Start(w)
		stats, b := atRest(r), breakers(r)
		if stats.Totals.Succeeded != 90 || len(b) != 1 || b[0].Kind != "number" || b[0].Key != "down" || b[0].Waiting != 27 {
			t.Errorf("%+v, with the breakers %+v", stats, b)
		}
	})
}

func TestOnlyRetryableFailuresInARowOpenABreaker(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		outcomes := []error{errBoom, retry.Permanent(errBoom), retry.Snooze(time.Hour), errBoom, retry.Permanent(errBoom), nil}
		r.Put(numbers(120, slowRetry)...)
		s.serve(r, 1, staysOpen, func(_ context.Context, j *job) error { return outcomes[j.Payload%len(outcomes)] })
		if stats := atRest(r); stats.Waiting != 0 || stats.Totals.Succeeded != 20 || len(breakers(r)) != 0 {
			t.Errorf("%+v, with the breakers %+v", stats, breakers(r))
		}
	})
}

func TestFailuresOnDifferentWorkersAddUp(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		// The success, on a worker that saw no failure, starts the count again.
		for i, up := range []bool{false, false, true, false, false, false} {
			if b := breakers(r); len(b) > 0 {
				t.Fatalf("after %d tasks the breakers are %+v", i, b)
			}
			s.up.Store(up)
			r.Put(number.Task(i, slowRetry))
			stop := s.serve(r, 1, staysOpen, s.call)
			atRest(r)
			if err := stop(); err != nil {
				t.Fatal(err)
			}
		}
		if b := breakers(r); len(b) != 1 {
			t.Errorf("the breakers are %+v", b)
		}
	})
}

func TestRetryAfterSetsTheCooldownUpToTheCap(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		want := map[string]time.Duration{"5m": 5 * time.Minute, "30m": 30 * time.Minute, "20h": time.Hour}
		for key := range want {
			r.Put(number.Task(0, queue.Key(key)))
		}
		s.serve(r, 1, worker.BreakerConfig{Threshold: 1, Cooldown: 10 * time.Minute, MaxCooldown: time.Hour}, func(_ context.Context, j *job) error {
			wait, _ := time.ParseDuration(j.Key)
			return retry.After(wait, errBoom)
		})
		for _, e := range s.await(t, worker.BreakerOpened, len(want)) {
			if e.Delay != want[e.Key] {
				t.Errorf("a Retry-After of %s gave a cooldown of %s", e.Key, e.Delay)
			}
		}
	})
}

// trip opens the breaker with three tasks that then stay out of the way.
func (s *service) trip(r *rig.Rig) {
	r.T.Helper()
	r.Put(numbers(3, slowRetry)...)
	s.await(r.T, worker.BreakerOpened, 1)
}

func TestAProbeWaitsOutItsOwnRetryAfter(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		s.serve(r, 1, quickBreaker, returning(retry.After(time.Hour, errBoom)))
		s.trip(r)
		id := r.Put(number.Task(0, queue.MaxRetries(0)))[0]
		if info := r.Await(id, queue.Scheduled); info.RetryCount != 0 || len(info.Attempts) != 1 || info.DueAt.Sub(r.Now()) < 59*time.Minute {
			t.Errorf("the probe is %+v", info)
		}
	})
}

func TestTrafficComesBackInBatches(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		config := quickBreaker
		config.Probes, config.Ramp = 1, time.Hour
		s.serve(r, 10, config, s.call)
		s.trip(r)
		r.Put(numbers(100)...)
		s.await(t, worker.Parked, 100)
		s.up.Store(true)
		s.await(t, worker.Succeeded, 3)
		r.Put(numbers(10)...)
		if stats, b := atRest(r), breakers(r); s.handled.Load() != 3 || stats.Waiting != 107 || b[0].State != queue.BreakerRamping {
			t.Errorf("the probe and the first batch were %d tasks, with %+v and %+v", s.handled.Load(), stats, b)
		}
	})
}

func TestTasksThatAlwaysFailCannotKeepABreakerOpen(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		r.Put(numbers(50, slowRetry)...)
		s.serve(r, 1, quickBreaker, func(ctx context.Context, j *job) error {
			s.up.Store(j.Payload < 0)
			return s.call(ctx, j)
		})
		s.await(t, worker.BreakerOpened, 2)
		r.Put(number.Task(-1))
		s.await(t, worker.Succeeded, 1)
	})
}

func TestParkedTasksGetOutWhenADeployRemovesTheBreaker(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var s service
		stop := s.serve(r, 1, quickBreaker, s.call)
		s.trip(r)
		r.Put(numbers(100)...)
		s.await(t, worker.Parked, 100)
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, returning(nil))
		r.Start(w)
		redistest.Eventually(t, "all have run, and the breaker is closed", func() bool {
			return r.Count(queue.DefaultQueue).Totals.Succeeded == 100 && len(breakers(r)) == 0
		})
	})
}

func TestCancellingParkedTasksAndProbesLeavesTheBreakerWorking(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var (
			s       service
			hanging rig.Log[string]
		)
		s.serve(r, 10, quickBreaker, func(ctx context.Context, j *job) error {
			if j.Headers["hang"] != "" {
				hanging.Add(j.ID)
				<-ctx.Done()
				return ctx.Err()
			}
			return s.call(ctx, j)
		})
		s.trip(r)
		ids := r.Put(numbers(20, queue.Header("hang", "yes"))...)
		hanging.Await(t, 3)
		s.await(t, worker.Parked, 20)
		if b := breakers(r); b[0].State != queue.BreakerProbing || b[0].Waiting != 17 || len(hanging.All()) != 3 {
			t.Errorf("%d probes run, and the breakers are %+v", len(hanging.All()), b)
		}
		if _, err := r.Cancel(t.Context(), queue.Filter{IDs: ids}); err != nil {
			t.Fatal(err)
		}
		if stats, b := atRest(r), breakers(r); stats.Waiting != 0 || b[0].State != queue.BreakerProbing || b[0].Waiting != 0 {
			t.Errorf("%+v, with the breakers %+v", stats, b)
		}
		s.up.Store(true)
		r.Put(number.Task(0))
		s.await(t, worker.BreakerClosed, 1)
	})
}

func TestANewWorkerKnowsThousandsOfOpenBreakersBeforeItRunsATask(t *testing.T) {
	t.Parallel()
	const tenants = 2000
	r := rig.New(t, redistest.Real(t))
	var (
		s     service
		tasks []queue.Task
	)
	for i := range tenants {
		tasks = append(tasks, number.Task(i, queue.Key(fmt.Sprint("tenant ", i)), slowRetry))
	}
	config := worker.BreakerConfig{Threshold: 1, Cooldown: time.Hour}
	r.Put(tasks...)
	stop := s.serve(r, 100, config, s.call)
	atRest(r)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	slices.Reverse(tasks)
	r.Put(tasks...)
	s.serve(r, 100, config, s.call)
	if stats := atRest(r); s.failed.Load() != tenants || stats.Waiting != tenants || len(breakers(r)) != tenants {
		t.Errorf("%d calls, %d breakers and %+v", s.failed.Load(), len(breakers(r)), stats)
	}
}

func TestABadBreakerIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	for want, config := range map[string]worker.BreakerConfig{
		"threshold is negative": {Threshold: -1},
		"has 101 probes":        {Probes: 101},
		"must be positive":      {Ramp: -time.Second},
		"over its maximum":      {Cooldown: time.Minute, MaxCooldown: time.Second},
	} {
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, returning(nil), worker.Breaker(config))
		if err := w.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", config, err, want)
		}
	}
}

func TestOrderAndPerKeyLimitsHoldThroughAnOutage(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var (
			s     service
			order rig.Log[int]
		)
		if err := r.SetLimits(t.Context(), queue.DefaultQueue, queue.Limits{PerKey: 2}); err != nil {
			t.Fatal(err)
		}
		r.Put(numbers(15, rig.Quick, queue.Key("ordered"), queue.Ordered())...)
		r.Put(numbers(30, rig.Quick, queue.Key("limited"))...)
		s.serve(r, 10, quickBreaker, func(ctx context.Context, j *job) error {
			err := s.call(ctx, j)
			if err == nil && j.Key == "ordered" {
				order.Add(j.Payload)
			}
			return err
		})
		redistest.Eventually(t, "a probe of each key has failed", func() bool {
			keys := map[string]bool{}
			for _, e := range s.await(t, worker.ProbeFailed, 1) {
				keys[e.Key] = true
			}
			return len(keys) == 2
		})
		s.up.Store(true)
		r.Drained()
		if got := order.All(); len(got) != 15 || !slices.IsSorted(got) || s.handled.Load() != 45 {
			t.Errorf("%d tasks were handled, and the ordered ones as %v", s.handled.Load(), got)
		}
	})
}

func TestAHealthyBreakerStoresNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	var s service
	r.Put(numbers(100)...)
	s.serve(r, 10, staysOpen, returning(nil))
	r.Drained()
	fields := r.Server.Client().HKeys(t.Context(), queue.DefaultPrefix+":{default}:meta").Val()
	if !slices.Contains(fields, "done") || strings.Contains(strings.Join(fields, " "), "breaker") {
		t.Errorf("the queue's meta has %q", fields)
	}
}
