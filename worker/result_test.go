package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var kept = queue.Keep(time.Hour)

func patient(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	t.Cleanup(cancel)
	return ctx
}

func TestEachCallerGetsItsOwnResultOrLearnsOfTheDeath(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{})
		worker.HandleResult(w, number, func(_ context.Context, j *job) (string, error) {
			if j.Payload == 0 {
				return "", retry.Permanent(errBoom)
			}
			return strings.Repeat("x", j.Payload*200), nil
		})
		r.Start(w)
		var callers sync.WaitGroup
		for n := range 12 {
			callers.Go(func() {
				got, err := r.Call[string](patient(t), number.Task(n))
				if len(got) != n*200 || errors.Is(err, queue.ErrDead) != (n == 0) || (err != nil && !strings.Contains(err.Error(), "boom")) {
					t.Errorf("call %d got %d bytes and %v", n, len(got), err)
				}
			})
		}
		callers.Wait()
		if _, err := r.Call[int](patient(t), number.Task(1)); err == nil || !strings.Contains(err.Error(), "does not fit int") {
			t.Errorf("a result of another type: %v", err)
		}
	})
}

func TestAWaiterLearnsOfACancelBeforeOrAfterIt(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		id := r.Put(number.Task(1, kept, queue.ID("mine")))[0]
		early := make(chan error)
		go func() {
			_, err := r.Wait(patient(t), "default", id)
			early <- err
		}()
		if _, err := r.Cancel(t.Context(), queue.Filter{All: true}); err != nil {
			t.Fatal(err)
		}
		info, late := r.Wait(patient(t), "", id)
		if err := <-early; !errors.Is(err, queue.ErrCancelled) || !errors.Is(late, queue.ErrCancelled) || info.Kind != "number" {
			t.Errorf("got %v, and then %v with %+v", err, late, info)
		}
	})
}

func TestAWaiterPollsOnlyWherePubSubIsDenied(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	id := r.Put(number.Task(1, kept))[0]
	proxy := redistest.NewProxy(t, r.Server)
	var looks atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		if c.Name() == "evalsha" {
			looks.Add(1)
		}
		return redistest.Pass
	})
	var waiters sync.WaitGroup
	for _, url := range []string{proxy.URL(), r.Server.User("deaf", "secret", "~*", "+@all", "resetchannels")} {
		q, err := queue.Open(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		waiters.Go(func() {
			if _, err := q.Wait(patient(t), "default", id); errors.Join(err, q.Close()) != nil {
				t.Error(err)
			}
		})
	}
	time.Sleep(1500 * time.Millisecond) // long enough for several polls
	w := r.Worker(worker.Config{})
	worker.Handle(w, number, returning(nil))
	r.Start(w)
	if waiters.Wait(); looks.Load() > 3 {
		t.Errorf("it looked %d times: at first, once subscribed and at the end would do", looks.Load())
	}
}

func TestARecordSaysThatATaskRanAndGoesAfterItsTimeWithNoWorker(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, returning(nil))
		ids := r.Put(number.Task(0, kept), number.Task(0, queue.Keep(50*time.Millisecond)), number.Task(0))
		stop := r.Start(w)
		r.Drained()
		if info := r.Await(ids[0], queue.Done); stop() != nil || info.Result != nil || info.EndedAt.IsZero() || info.ID != ids[0] {
			t.Errorf("%+v", info)
		}
		redistest.Eventually(t, "one record is left", func() bool {
			return len(r.Server.Client().Keys(t.Context(), "*:result:*").Val()) == 1
		})
		for _, id := range ids[1:] {
			if _, err := r.Wait(patient(t), "default", id); !errors.Is(err, queue.ErrNotFound) {
				t.Errorf("with no record: %v", err)
			}
		}
	})
}

func TestProgressShowsWhileTheAttemptRunsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		opened, open := gate(t)
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			for i := range int64(1000) {
				j.Progress(i+1, 2000, "rows")
			}
			<-opened
			return nil
		})
		r.Start(w)
		id := r.Put(number.Task(0))[0]
		redistest.Eventually(t, "the latest report shows", func() bool {
			return r.Await(id, queue.Running).Progress == queue.Progress{Done: 1000, Total: 2000, Message: "rows"}
		})
		open()
		r.Drained()
		redistest.Eventually(t, "the report is gone", func() bool { return len(r.Server.Client().Keys(t.Context(), "*progress*").Val()) == 0 })
	})
}

func TestEachCycleHasNewDataItsOwnRetriesAndItsOwnKey(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		text := queue.NewKind[string]("text", rig.Quick, queue.MaxRetries(1), queue.MaxCycles(3))
		var runs, keys rig.Log[string]
		w := r.Worker(worker.Config{})
		worker.HandleResult(w, text, func(_ context.Context, j *worker.Job[string]) (int, error) {
			runs.Add(fmt.Sprint(j.CycleCount, j.RetryCount, len(j.Payload)))
			keys.Add(j.IdempotencyKey)
			switch {
			case j.RetryCount == 0:
				_ = j.Again("from a failed attempt", 0)
				return 0, errBoom
			case j.Payload == "end":
				return j.CycleCount, nil
			case len(j.Payload) > 1000:
				return 0, j.Again("end", 0)
			default:
				return 0, j.Again(strings.Repeat("x", 2000), 0)
			}
		})
		r.Start(w)
		cycles, err := r.Call[int](patient(t), text.Task(""))
		want := []string{"1 0 0", "1 1 0", "2 0 2000", "2 1 2000", "3 0 3", "3 1 3"}
		if cycles != 3 || err != nil || !slices.Equal(runs.All(), want) || len(slices.Compact(keys.All())) != 3 {
			t.Errorf("got %d and %v after %q, with the keys %q", cycles, err, runs.All(), keys.All())
		}
		bounded := r.Await(r.Put(text.Task("", queue.MaxCycles(2)))[0], queue.Dead)
		if bounded.CycleCount != 2 || !strings.Contains(bounded.Error, "MaxCycles") {
			t.Errorf("%+v", bounded)
		}
	})
}

func TestAnAttemptThatHasEndedTakesNoProgressOrResult(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var ended rig.Log[*job]
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			if ended.Add(j); j.Payload == 1 {
				return retry.Permanent(errBoom)
			}
			return nil
		})
		r.Put(number.Task(0), number.Task(1), number.Task(0, kept))
		r.Start(w)
		r.Drained()
		for _, j := range ended.Await(t, 3) {
			j.Progress(1, 2, "late") // TestMain finds a goroutine that this starts
			if j.SetResult(1) == nil || j.Again(1, 0) == nil {
				t.Errorf("task %s takes a result or a cycle after its end", j.ID)
			}
		}
		if keys := r.Server.Client().Keys(t.Context(), "*progress*").Val(); len(keys) > 0 {
			t.Errorf("%q is left", keys)
		}
	})
}

func TestATaskThatTakesAnIDNeverShowsTheRecordOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, returning(nil))
		gone := func(id string) {
			t.Helper()
			info, waited := r.Wait(patient(t), "default", id)
			if _, err := r.Lookup(t.Context(), "default", id); !errors.Is(waited, queue.ErrNotFound) || !errors.Is(err, queue.ErrNotFound) {
				t.Errorf("%s: it is %q, with %v and %v", id, info.State, waited, err)
			}
		}
		// This cancel leaves its record in the outbox, as one whose command dies does.
		cancel := func(id string) {
			t.Helper()
			q := sealed.Open(r.Client).Queue("default")
			found, err := q.Lookup(t.Context(), id)
			if err == nil {
				_, err = q.Cancel(t.Context(), []string{found.Ref})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		cancel(r.Put(number.Task(0, kept, queue.ID("on its way")))[0])
		cancel(r.Put(number.Task(0, queue.ID("on its way")))[0])
		gone("on its way")

		r.Start(w)
		for _, id := range r.Put(number.Task(0, kept, queue.ID("done")), number.Task(0, kept, queue.ID("cancelled"))) {
			r.Await(id, queue.Done)
		}
		r.Put(number.Task(0, queue.ID("done")))
		gone("done")
		cancel(r.Put(number.Task(0, queue.ID("cancelled"), queue.Delay(time.Hour)))[0])
		gone("cancelled")
	})
}
