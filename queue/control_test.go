package queue_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func changes(t *testing.T, want int) func(int, error) {
	t.Helper()
	return func(got int, err error) {
		t.Helper()
		if got != want || err != nil {
			t.Fatalf("changed %d tasks, want %d: %v", got, want, err)
		}
	}
}

// noteWorker logs each note that it runs, and then returns what after does.
func noteWorker(r *rig.Rig, after func(context.Context, string) error) (*worker.Worker, *rig.Log[string]) {
	ran := new(rig.Log[string])
	w := r.Worker(worker.Config{Concurrency: 4, Queues: []worker.Queue{{Name: "default"}, {Name: "other"}}})
	worker.Handle(w, note, func(ctx context.Context, j *worker.Job[string]) error {
		ran.Add(j.Payload)
		return after(ctx, j.Payload)
	})
	return w, ran
}

func succeed(context.Context, string) error { return nil }

func TestAPausedQueueHandsNothingOutUntilItIsResumed(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		if err := r.Pause(t.Context(), "default"); err != nil {
			t.Fatal(err)
		}
		w, ran := noteWorker(r, succeed)
		r.Start(w)
		id := r.Put(note.Task("held"), note.Task("held", queue.Delay(time.Millisecond)), note.Task("free", queue.In("other")))[1]
		r.Await(id, queue.Ready) // so the worker has called in since
		if got, s := ran.Await(t, 1), r.Count("default"); !slices.Equal(got, []string{"free"}) || s.Ready != 2 || !s.Paused {
			t.Errorf("ran %q; %+v", got, s)
		}
		if err := r.Resume(t.Context(), "default"); err != nil {
			t.Fatal(err)
		}
		r.Drained()
	})
}

func TestCancelledTasksNeverRunAndLeaveNothing(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		spam := queue.NewKind[string]("spam")
		r.Put(spam.Task("first"), note.Task("a"), spam.Task("x", queue.ID("named")), spam.Task(string(make([]byte, 3000))), note.Task("b"),
			spam.Task("x", queue.Delay(time.Hour)), spam.Task("x", queue.In("other")))
		if _, err := r.Cancel(t.Context(), queue.Filter{}); !errors.Is(err, queue.ErrBadFilter) {
			t.Errorf("an empty filter: %v", err)
		}
		changes(t, 1)(r.Cancel(t.Context(), queue.Filter{Kinds: []string{"spam"}}, queue.Scheduled))
		changes(t, 1)(r.Cancel(t.Context(), queue.Filter{IDs: []string{"named", "named", "unknown"}}))
		changes(t, 3)(r.Cancel(t.Context(), queue.Filter{Kinds: []string{"spam"}}))
		if s, problems := r.Count("default"), r.Broken(); s.Live() != 2 || len(problems) > 0 {
			t.Errorf("%+v; %q", s, problems)
		}
		r.Put(note.Task("c", queue.ID("named")))

		w, ran := noteWorker(r, succeed)
		r.Start(w)
		r.Drained()
		client := r.Server.Client()
		left := client.Exists(t.Context(), "rebound:{default}:ready", "rebound:{other}:ready", "rebound:{default}:cancelled", "rebound:{default}:payloads").Val()
		if got := slices.Sorted(slices.Values(ran.All())); !slices.Equal(got, []string{"a", "b", "c"}) || left != 0 {
			t.Errorf("ran %q, and %d keys are left", got, left)
		}
	})
}

func TestCancellingALongQueueEmptiesItsList(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	r.Put(append([]queue.Task{note.Task("head", queue.ID("head"))}, slices.Repeat([]queue.Task{queue.NewKind[int]("spam").Task(1)}, 5000)...)...)
	changes(t, 5000)(r.Cancel(t.Context(), queue.Filter{Kinds: []string{"spam"}}))
	changes(t, 1)(r.Cancel(t.Context(), queue.Filter{All: true}))
	if n := r.Server.Client().Exists(t.Context(), "rebound:{default}:ready", "rebound:{default}:cancelled").Val(); n != 0 {
		t.Errorf("%d keys are left", n)
	}
}

func TestCancellingARunningTaskCancelsItsContextAndIsNoFailure(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var causes rig.Log[error]
		w, ran := noteWorker(r, func(ctx context.Context, ending string) error {
			<-ctx.Done()
			causes.Add(context.Cause(ctx))
			return map[string]error{"error": ctx.Err(), "permanent": retry.Permanent(ctx.Err()), "snooze": retry.Snooze(time.Hour)}[ending]
		})
		r.Put(note.Task("error"), note.Task("permanent"), note.Task("snooze"), note.Task("success"))
		r.Start(w)
		ran.Await(t, 4)
		changes(t, 4)(r.Cancel(t.Context(), queue.Filter{All: true}))
		r.Drained()
		if s := r.Count("default"); s.Dead != 0 || s.Totals != (queue.Totals{Succeeded: 1}) || len(ran.All()) != 4 || !errors.Is(causes.All()[0], worker.ErrCancelled) {
			t.Errorf("%+v; ran %q; causes %v", s, ran.All(), causes.All())
		}
	})
}

func TestOnlyACancelCancelsThoughAHandlerReturnsTheSameError(t *testing.T) {
	t.Parallel()
	if !errors.Is(worker.ErrCancelled, queue.ErrCancelled) {
		t.Error("there are two errors for a cancelled task")
	}
	rig.Each(t, func(_ *testing.T, r *rig.Rig) {
		// As a handler does that has waited for another task.
		w, _ := noteWorker(r, func(context.Context, string) error { return queue.ErrCancelled })
		ids := r.Put(note.Task("x", queue.MaxRetries(0)))
		r.Start(w)
		r.Await(ids[0], queue.Dead)
	})
}

func TestACancelCatchesTasksThatKeepMoving(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	ids := r.Put(slices.Repeat([]queue.Task{note.Task("x", queue.MaxRetries(1e6), rig.Quick)}, 200)...)
	w, ran := noteWorker(r, func(context.Context, string) error { return errors.ErrUnsupported })
	r.Start(w)
	ran.Await(t, 400)
	changes(t, 200)(r.Cancel(t.Context(), queue.Filter{IDs: ids}))
	r.Drained()
}

func TestRunNowTakesScheduledAndRetryingTasksOnce(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w, ran := noteWorker(r, func(_ context.Context, ending string) error {
			return map[string]error{"fail": retry.After(time.Hour, errors.ErrUnsupported)}[ending]
		})
		r.Start(w)
		ids := r.Put(note.Task("fail"), note.Task("later", queue.Delay(time.Hour)), note.Task("stays", queue.Delay(time.Hour), queue.In("other")))
		r.Await(ids[0], queue.Retrying)
		changes(t, 2)(r.RunNow(t.Context(), queue.Filter{Queues: []string{"default"}}))
		if got := slices.Sorted(slices.Values(ran.Await(t, 3))); !slices.Equal(got, []string{"fail", "fail", "later"}) || r.Count("other").Scheduled != 1 {
			t.Errorf("ran %q", got)
		}
	})
}

func TestCancellingOneStateSparesTheTasksThatMoveUpIntoIt(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Put(slices.Repeat([]queue.Task{note.Task("in line", queue.Key("k"), queue.Ordered())}, 20)...)
		changes(t, 1)(r.Cancel(t.Context(), queue.Filter{All: true}, queue.Ready))
		if s := r.Count("default"); s.Ready != 1 || s.Waiting != 18 {
			t.Errorf("%+v", s)
		}
	})
}

func TestAnUpdateOfOneLimitUndoesNoChangeToAnother(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var meanwhile error
		err := r.UpdateLimits(t.Context(), "default", func(l *queue.Limits) {
			l.PerKey, meanwhile = 2, r.SetLimits(t.Context(), "default", queue.Limits{Concurrency: 5})
		})
		if got := r.Count("default").Limits; got != (queue.Limits{Concurrency: 5, PerKey: 2}) || err != nil || meanwhile != nil {
			t.Errorf("got %v, %v, %v", got, err, meanwhile)
		}
	})
}
