package worker_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var everyTask = queue.Filter{All: true}

// refusedFor enqueues a twin, which must be refused with the given task's id.
func refusedFor(t *testing.T, r *rig.Rig, id string) *queue.UniqueError {
	t.Helper()
	got, err := r.Enqueue(t.Context(), number.Task(0, queue.Unique("u")))
	taken, ok := errors.AsType[*queue.UniqueError](err)
	if !ok || taken.ID != id || got != "" || !errors.Is(err, queue.ErrDuplicate) || !strings.Contains(err.Error(), id) {
		t.Fatalf("a twin of %s got %q, %v", id, got, err)
	}
	return taken
}

// leavesNoKeys waits until Redis has nothing about keys or unique keys.
func leavesNoKeys(t *testing.T, r *rig.Rig) {
	t.Helper()
	const base = "rebound:{default}:"
	client := r.Server.Client()
	if client.Exists(t.Context(), base+"meta").Val() != 1 {
		t.Fatal("the queue is under another name")
	}
	redistest.Eventually(t, "the keys are gone", func() bool {
		n, err := client.Exists(t.Context(), base+"lines", base+"tokens", base+"unique", base+"kept").Result()
		return n == 0 && err == nil
	})
}

func TestOfManyTwinsAtOnceJustOneEnters(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var (
			entered rig.Log[string]
			all     sync.WaitGroup
		)
		for range 20 {
			all.Go(func() {
				ids, _ := r.EnqueueAll(t.Context(), numbers(3, queue.Unique("u")))
				for _, id := range ids {
					if id != "" {
						entered.Add(id)
					}
				}
			})
		}
		all.Wait()
		if len(entered.All()) != 1 || r.Count("default").Ready != 1 {
			t.Fatalf("%q entered", entered.All())
		}
		_ = refusedFor(t, r, entered.All()[0])
		r.Put(number.Task(0, queue.Unique("another")), number.Task(0, queue.Unique("u"), queue.In("other")))
	})
}

func TestATaskRefusedForItsIDTakesNoUniqueKey(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Put(number.Task(0, queue.ID("a")))
		if _, err := r.Enqueue(t.Context(), number.Task(0, queue.ID("a"), queue.Unique("u"))); !errors.Is(err, queue.ErrDuplicate) {
			t.Fatal(err)
		}
		r.Put(number.Task(0, queue.ID("b c"), queue.Unique("u")))
		_ = refusedFor(t, r, "b c")
	})
}

func TestAUniqueKeyIsTakenWhileItsTaskLivesAndNoLonger(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		results := make(chan error)
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, func(ctx context.Context, _ *job) error {
			select {
			case err := <-results:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		cancel := func() {
			if n, err := r.Cancel(t.Context(), everyTask, queue.Ready, queue.Running, queue.Scheduled, queue.Retrying); n != 1 || err != nil {
				t.Fatalf("cancelled %d: %v", n, err)
			}
		}
		live := func(state queue.State, opts ...queue.Option) string {
			r.Drained()
			id := r.Put(number.Task(0, append(opts, queue.Unique("u"))...))[0]
			r.Await(id, state)
			_ = refusedFor(t, r, id)
			return id
		}
		// Only a success keeps the key.
		hour := queue.UniqueFor(time.Hour)

		live(queue.Ready, hour)
		cancel()
		r.Start(w)
		live(queue.Scheduled, hour, queue.Delay(time.Hour))
		cancel()
		live(queue.Running, hour)
		cancel()
		id := live(queue.Running, hour)
		results <- retry.After(time.Hour, errBoom)
		r.Await(id, queue.Retrying)
		_ = refusedFor(t, r, id)
		cancel()
		live(queue.Running, hour)
		results <- retry.Permanent(errBoom)
		id = live(queue.Running)

		// Purging a dead twin leaves the live one its key.
		if result, err := dlq.New(r.Client).Purge(t.Context(), everyTask, dlq.Options{}); err != nil || r.Count("default").Dead != 0 {
			t.Fatal(result, err)
		}
		_ = refusedFor(t, r, id)
		results <- nil
		leavesNoKeys(t, r)
	})
}

func TestAUniqueKeyKeptAfterSuccessComesFreeOnTimeAndIsSwept(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{Lease: 200 * time.Millisecond})
		worker.Handle(w, number, returning(nil))
		r.Start(w)
		before := r.Now()
		r.Put(number.Task(0, queue.Unique("u"), queue.UniqueFor(200*time.Millisecond)))
		redistest.Eventually(t, "the key is free", func() bool {
			_, err := r.Enqueue(t.Context(), number.Task(0, queue.Unique("u"), queue.UniqueFor(time.Millisecond)))
			return err == nil
		})
		if waited := r.Now().Sub(before); waited < 200*time.Millisecond {
			t.Errorf("the key came free after %s", waited)
		}
		leavesNoKeys(t, r)

		id := r.Put(number.Task(0, queue.Unique("u"), queue.UniqueFor(time.Hour)))[0]
		r.Drained()
		if left := refusedFor(t, r, id).Until.Sub(r.Now()); left < 59*time.Minute || left > time.Hour+time.Second {
			t.Errorf("the key is kept for %s more", left)
		}
	})
}

func TestAReplayThatMeetsALiveTwinLeavesTheTaskDeadAndSaysSo(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var runs atomic.Int32
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, func(context.Context, *job) error { runs.Add(1); return retry.Permanent(errBoom) })
		stop := r.Start(w)
		var dead []string
		for range 2 {
			dead = append(dead, r.Put(number.Task(0, queue.Unique("u")))[0])
			r.Await(dead[len(dead)-1], queue.Dead)
		}
		if err := stop(); err != nil {
			t.Fatal(err)
		}

		result, err := dlq.New(r.Client).Replay(t.Context(), everyTask, dlq.ReplayOptions{})
		if err != nil || result.Done != 1 || len(result.Skips) != 1 || !strings.Contains(result.Skips[0].Why, "unique key") {
			t.Fatalf("%+v, %v", result, err)
		}
		r.Await(dead[1], queue.Dead)
		_ = refusedFor(t, r, dead[0])
	})
}
