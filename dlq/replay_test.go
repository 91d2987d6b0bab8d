package dlq_test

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

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// ways are the three paths that a replay of every planted task can take.
var ways = map[string]struct {
	filter  queue.Filter
	options dlq.ReplayOptions
}{
	"all":      {all, dlq.ReplayOptions{}},
	"filtered": {queue.Filter{Errors: []string{"o"}}, dlq.ReplayOptions{}},
	"moved":    {queue.Filter{Queues: []string{"default"}}, dlq.ReplayOptions{ToQueue: "other"}},
}

func eachWay(t *testing.T, test func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions)) {
	t.Helper()
	t.Parallel()
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, d desk) { test(t, d, way.filter, way.options) })
		})
	}
}

func TestAReplayGivesAFreshBudgetAndKeepsHistoryAndKey(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		id := d.Put(jsonTask(padded(`"a":1`), queue.ID("mine"), queue.MaxRetries(1), rig.Quick))[0]
		var runs rig.Log[string]
		fail := func(j *job) error {
			runs.Add(fmt.Sprint(j.RetryCount, j.IdempotencyKey, len(j.Payload)))
			return errors.New("no")
		}
		d.work(fail)
		d.did(1, 0)(d.dead.Replay(t.Context(), f, o))
		d.work(fail)
		if got := runs.All(); len(got) != 4 || got[0] == got[1] || !slices.Equal(got[:2], got[2:]) {
			t.Errorf("the runs were %q, want the same two twice", got)
		}
		if got := d.get(id); len(got.Attempts) != 4 || got.Replays != 1 || got.Attempts[2].Replay != 1 || got.Attempts[1].Reason != queue.Exhausted {
			t.Errorf("got %d replays and the attempts %+v", got.Replays, got.Attempts)
		}
	})
}

func TestATaskThatDiesAgainIsNotReplayedAgain(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 600)
		var runs atomic.Int64
		d.serve(func(*job) error { runs.Add(1); return errDown })
		o.Progress = func(int) { d.Drained() }
		d.did(600, 0)(d.dead.Replay(t.Context(), f, o))
		if runs.Load() != 600 {
			t.Errorf("%d runs, want 600", runs.Load())
		}
	})
}

func TestOperatorsWhoReplayAtOnceDoubleNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 1100)
		var done atomic.Int64
		var operators sync.WaitGroup
		for range 3 {
			operators.Go(func() {
				r, err := d.dead.Replay(t.Context(), f, o)
				if done.Add(int64(r.Done)); err != nil {
					t.Error(err)
				}
			})
		}
		operators.Wait()
		a, b := d.Count("default"), d.Count("other")
		if done.Load() != 1100 || a.Ready+b.Ready != 1100 || a.Dead+b.Dead != 0 {
			t.Errorf("they report %d replayed, and the queues are %+v and %+v", done.Load(), a, b)
		}
	})
}

func TestAnInterruptedReplaySaysExactlyWhatItDid(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 600)
		ctx, cancel := context.WithCancel(t.Context())
		o.Progress = func(int) { cancel() }
		r, err := d.dead.Replay(ctx, f, o)
		if dead := int(d.Count("default").Dead); !errors.Is(err, context.Canceled) || dead == 0 || r.Done != 600-dead {
			t.Fatalf("got %+v and %v, with %d still dead", r, err, dead)
		}
		d.did(600-r.Done, 0)(d.dead.Replay(t.Context(), f, o))
	})
}

func TestDryRunLimitAndConfirmBoundAReplay(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 10)
		dry := o
		dry.DryRun, dry.Canary, dry.Rate = true, 1, 0.001
		d.did(10, 0)(d.dead.Replay(t.Context(), f, dry))
		o.Limit, o.Confirm = 3, func(n int) error { return fmt.Errorf("not %d", n) }
		if _, err := d.dead.Replay(t.Context(), f, o); err == nil || err.Error() != "not 3" {
			t.Fatalf("a declined replay: %v", err)
		}
		d.holds("default", 0, 10)
		o.Confirm = nil
		d.did(3, 0)(d.dead.Replay(t.Context(), f, o))
		if left := d.ids(all); len(left) != 7 || left[6] != "default-3" {
			t.Errorf("still dead: %v", left)
		}
	})
}

func TestAPacedReplayIsNeverAheadOfItsRate(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 10)
		start := time.Now()
		o.Rate, o.Progress = 50, func(done int) {
			if allowed := 1 + time.Since(start).Seconds()*50; float64(done) > allowed {
				t.Errorf("%d replayed when %.1f were allowed", done, allowed)
			}
		}
		d.did(10, 0)(d.dead.Replay(t.Context(), f, o))
	})
}

func TestTheRestFollowOnlyACanaryThatSucceeds(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 20)
		o.Canary, o.CanaryTimeout = 2, time.Millisecond
		stops := func(why string) {
			t.Helper()
			r, err := d.dead.Replay(t.Context(), f, o)
			if r.Done != 2 || !errors.Is(err, dlq.ErrCanary) || !strings.Contains(err.Error(), why) {
				t.Fatalf("got %+v and %v, want a stop for %q", r, err, why)
			}
		}
		stops("is a worker running")
		d.work(func(*job) error { return nil })

		o.CanaryTimeout = 0
		var outcome atomic.Pointer[error]
		d.serve(func(*job) error { return *outcome.Load() })
		for _, failure := range []error{errDown, retry.After(time.Hour, errors.New("busy"))} {
			outcome.Store(&failure)
			stops(failure.Error())
			redistest.Eventually(t, "both canaries have run", func() bool {
				a, b := d.Count("default"), d.Count("other")
				return a.Ready+a.Running+b.Ready+b.Running == 0
			})
		}
		outcome.Store(new(error))
		d.did(int(d.Count("default").Dead), 0)(d.dead.Replay(t.Context(), f, o))
	})
}

func TestAReplaySaysWhyItSkippedEachNamedTask(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 3)
		live := d.Put(jsonTask(`1`))[0]
		f := queue.Filter{IDs: []string{"default-0", "default-1", "default-2", "typo", live}, Where: []string{"odd=false"}}
		var o dlq.ReplayOptions
		o.Confirm = func(int) error {
			_, err := d.dead.Purge(t.Context(), byID("default-2"), dlq.Options{})
			return err
		}
		got := map[string]string{}
		for _, skip := range d.did(1, 4)(d.dead.Replay(t.Context(), f, o)).Skips {
			got[skip.IDs[0]] = skip.Why
		}
		for id, want := range map[string]string{"default-1": "filter", "default-2": "someone else", "typo": "no such task", live: "not dead"} {
			if !strings.Contains(got[id], want) {
				t.Errorf("%s: %q, want %q", id, got[id], want)
			}
		}
	})
}

func TestATaskThatTheOtherQueueRefusesStaysDeadWhereItWas(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 3)
		d.Put(jsonTask(`1`, queue.ID("default-1"), queue.In("other")))
		r := d.did(2, 1)(d.dead.Replay(t.Context(), all, dlq.ReplayOptions{ToQueue: "other"}))
		if got := d.get("default-1"); got.Queue != "default" || !got.DiedAt.Equal(epoch) || !strings.Contains(r.Skips[0].Why, "same id") {
			t.Errorf("got %+v and %+v", got, r)
		}
		d.holds("other", 3, 0)
		d.Put(jsonTask(`1`, queue.ID("default-0"))) // the id has left with its task
	})
}

func TestAFullRedisStillListsReplaysAndPurges(t *testing.T) {
	t.Parallel()
	d := newDesk(t, redistest.Real(t))
	d.plant("default", 40)
	if err := d.Server.Client().ConfigSet(t.Context(), "maxmemory", "1").Err(); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Enqueue(t.Context(), jsonTask(`1`)); !errors.Is(err, queue.ErrFull) {
		t.Fatalf("Redis is not full: %v", err)
	}
	file := d.export(all)
	for _, way := range ways {
		way.options.Limit = 10
		d.did(10, 0)(d.dead.Replay(t.Context(), way.filter, way.options))
	}
	d.did(10, 0)(d.dead.Purge(t.Context(), all, dlq.Options{}))
	if _, err := d.dead.Import(t.Context(), strings.NewReader(file)); !errors.Is(err, queue.ErrFull) {
		t.Errorf("an import: %v", err)
	}
	d.holds("default", 20, 0)
	d.holds("other", 10, 0)
}

func TestACanaryThatFailsAsABreakersProbeEndsTheReplay(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 5)
		w := d.Worker(worker.Config{})
		worker.Handle(w, anyKinds[0], func(context.Context, *job) error { return errors.New("still down") },
			worker.Breaker(worker.BreakerConfig{Threshold: 1, Cooldown: 20 * time.Millisecond}))
		d.Start(w)
		d.Put(jsonTask(`1`, queue.Retry(retry.Policy{Initial: time.Hour})))
		redistest.Eventually(t, "the breaker has opened", func() bool { return d.Count("default").Retrying == 1 })

		_, err := d.dead.Replay(t.Context(), all, dlq.ReplayOptions{Canary: 1, CanaryTimeout: 20 * time.Second})
		if !errors.Is(err, dlq.ErrCanary) || !strings.Contains(err.Error(), "failed again: still down") {
			t.Errorf("got %v", err)
		}
	})
}

func TestACancelledCanaryIsNoSuccess(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 5)
		_, err := d.dead.Replay(t.Context(), all, dlq.ReplayOptions{Canary: 1, Progress: func(int) {
			must(d.Cancel(t.Context(), byID("default-0")))(t)
		}})
		if !errors.Is(err, dlq.ErrCanary) {
			t.Errorf("got %v", err)
		}
		d.holds("default", 0, 4)
	})
}
