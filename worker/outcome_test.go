package worker_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func TestEveryTaskRunsOnceInOrderAndLeavesNothing(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Put(numbers(1500)...)
		var ran rig.Log[int]
		w := r.Worker(worker.Config{Concurrency: 1})
		worker.Handle(w, number, func(_ context.Context, j *job) error { ran.Add(j.Payload); return nil })
		stop := r.Start(w)
		r.Drained()
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		if got := ran.All(); len(got) != 1500 || !slices.IsSorted(got) {
			t.Errorf("%d runs, in order: %v", len(got), slices.IsSorted(got))
		}
		if got := r.Count("default").Totals; got != (queue.Totals{Succeeded: 1500}) {
			t.Errorf("totals %+v", got)
		}
		client := r.Server.Client()
		for _, key := range client.Keys(t.Context(), "*").Val() {
			lasting := slices.Contains([]string{"rebound:queues", "rebound:{default}:meta", "rebound:{default}:samples"}, key)
			if expires := client.PTTL(t.Context(), key).Val() > 0; expires == lasting {
				t.Errorf("key %s: expires is %v", key, expires)
			}
		}
	})
}

func TestTwoRetriesMakeThreeAttemptsAndThenDeath(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var (
			attempts rig.Log[worker.Attempt]
			events   rig.Log[worker.Event]
		)
		core, logs := observer.New(zap.WarnLevel)
		w := r.Worker(worker.Config{Logger: zap.New(core), Name: "w1"})
		w.Observe(events.Add)
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			attempts.Add(*j.Attempt)
			return fmt.Errorf("failure %d", j.RetryCount)
		})
		r.Start(w)
		id := r.Put(number.Task(7, queue.MaxRetries(2), rig.Quick))[0]

		info := r.Await(id, queue.Dead)
		if info.Reason != queue.Exhausted || string(info.Payload) != "7" || len(info.Attempts) != 3 || len(attempts.All()) != 3 {
			t.Fatalf("dead task %+v", info)
		}
		for i, a := range attempts.All() {
			stored := info.Attempts[i]
			if a.RetryCount != i || a.MaxRetries != 2 || a.ID != id || a.IdempotencyKey != info.IdempotencyKey ||
				stored.Error != fmt.Sprint("failure ", i) || stored.Worker != "w1" || stored.Number != i+1 {
				t.Errorf("attempt %d was %+v, stored as %+v", i, a, stored)
			}
		}

		var told []string
		for _, e := range events.Await(t, 6) {
			told = append(told, fmt.Sprint(e.Attempt, " ", e.Type))
		}
		slices.Sort(told)
		if want := []string{"1 retry scheduled", "1 started", "2 retry scheduled", "2 started", "3 dead", "3 started"}; !slices.Equal(told, want) {
			t.Errorf("events %q", told)
		}
		lines := logs.FilterField(zap.String("id", id)).All()
		if len(lines) != 3 || lines[0].Level != zap.WarnLevel || lines[2].Level != zap.ErrorLevel {
			t.Fatalf("log %+v", lines)
		}
		if f := lines[1].ContextMap(); f["kind"] != "number" || f["attempt"] != int64(2) || f["error"] != "failure 1" || f["delay"] == nil {
			t.Errorf("retry logged as %v", f)
		}
	})
}

func TestEachSettingComesFromTheFirstThatHasIt(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{Defaults: []queue.Option{queue.MaxRetries(3), rig.Quick}})
		worker.Handle(w, number, returning(errBoom))
		worker.Handle(w, queue.NewKind[int]("own", queue.MaxRetries(2)), returning(errBoom))
		r.Start(w)
		producers := queue.NewKind[int]("own", queue.MaxRetries(1))
		for want, task := range map[int]queue.Task{
			1: number.Task(0, queue.MaxRetries(0)),
			5: producers.Task(0, queue.MaxRetries(4)),
			2: producers.Task(0),
			3: queue.NewKind[int]("own").Task(0),
			4: number.Task(0),
		} {
			if info := r.Await(r.Put(task)[0], queue.Dead); len(info.Attempts) != want || info.MaxRetries != want-1 {
				t.Errorf("%d attempts with MaxRetries %d, want %d attempts", len(info.Attempts), info.MaxRetries, want)
			}
		}
	})
}

type nilError struct{ text string }

func (e *nilError) Error() string { return e.text }

func TestWhatAHandlerReturnsDecidesItsFate(t *testing.T) {
	t.Parallel()
	once := queue.MaxRetries(1)
	cases := []struct {
		name     string
		run      func(context.Context, *job) error
		option   queue.Option
		reason   queue.Reason
		attempts int
		text     string
	}{
		{"permanent", returning(fmt.Errorf("wrapped: %w", retry.Permanent(errBoom))), once, queue.Permanent, 1, "wrapped: boom"},
		{"not worth a retry", returning(errors.ErrUnsupported), once, queue.Permanent, 1, "unsupported"},
		{"panic", func(context.Context, *job) error { panic("ouch") }, once, queue.Exhausted, 2, "panic: ouch"},
		{"Goexit", func(context.Context, *job) error { runtime.Goexit(); return nil }, once, queue.Exhausted, 2, "Goexit"},
		{"nil pointer as error", returning((*nilError)(nil)), once, queue.Exhausted, 2, "nil pointer"},
		{"retry too late", returning(retry.After(time.Hour, errBoom)), queue.Retry(retry.Policy{MaxElapsed: time.Minute}), queue.Elapsed, 1, "boom"},
		{"snooze too late", returning(retry.Snooze(time.Hour)), queue.Retry(retry.Policy{MaxElapsed: time.Minute}), queue.Elapsed, 1, ""},
		{"timeout", func(ctx context.Context, _ *job) error { <-ctx.Done(); return ctx.Err() }, queue.Timeout(time.Millisecond), queue.Exhausted, 3, "timed out after 1ms"},
		{"invalid text", returning(errors.New("a\xffb")), once, queue.Exhausted, 2, "a\ufffdb"},
		{"long text", returning(errors.New(strings.Repeat("é", 5<<20))), queue.MaxRetries(25), queue.Exhausted, 21, "é…"},
	}
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{Defaults: []queue.Option{rig.Quick, queue.MaxRetries(2)}})
		var ids []string
		for _, c := range cases {
			kind := queue.NewKind[int](c.name)
			worker.Handle(w, kind, c.run, worker.RetryIf(func(err error) bool { return !errors.Is(err, errors.ErrUnsupported) }))
			ids = append(ids, r.Put(kind.Task(0, c.option))...)
		}
		r.Start(w)
		for i, c := range cases {
			info := r.Await(ids[i], queue.Dead)
			if info.Reason != c.reason || len(info.Attempts) != c.attempts || !strings.Contains(info.Error, c.text) ||
				len(info.Error) > 4096 || !utf8.ValidString(info.Error) || info.Attempts[0].Number != 1 {
				t.Errorf("%s: %s after %d attempts, with %.80q", c.name, info.Reason, len(info.Attempts), info.Error)
			}
			if c.name == "panic" && !strings.Contains(info.Attempts[0].Stack, "outcome_test.go") {
				t.Errorf("stack %q", info.Attempts[0].Stack)
			}
		}
	})
}

func TestRetryAfterIsAFloorAndASnoozeUsesNoRetry(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{Defaults: []queue.Option{rig.Quick}})
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			return []error{retry.After(time.Minute, errBoom), retry.Snooze(time.Minute)}[j.Payload]
		})
		r.Start(w)
		before := r.Now()
		ids := r.Put(number.Task(0), number.Task(1, queue.MaxRetries(0)))
		for retries, info := range map[int]queue.Info{1: r.Await(ids[0], queue.Retrying), 0: r.Await(ids[1], queue.Scheduled)} {
			if info.RetryCount != retries || len(info.Attempts) != retries || info.DueAt.Sub(before) < time.Minute {
				t.Errorf("due in %s: %+v", info.DueAt.Sub(before), info)
			}
		}
	})
}

func TestNothingStartsEarly(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var early rig.Log[time.Duration]
		due := queue.NewKind[time.Time]("due")
		w := r.Worker(worker.Config{})
		worker.Handle(w, due, func(_ context.Context, j *worker.Job[time.Time]) error { early.Add(time.Until(j.Payload)); return nil })
		r.Start(w)
		for i := range 20 {
			delay := time.Duration(i) * 1300 * time.Microsecond
			at := time.Now().Add(delay)
			r.Put(due.Task(at, queue.Delay(delay)), due.Task(at, queue.At(at)))
		}
		if worst := slices.Max(early.Await(t, 40)); worst > 0 {
			t.Errorf("a task started %s early", worst)
		}
	})
}

func TestPayloadsArriveUntouchedOnEveryAttempt(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		blob := queue.NewKind[[]byte]("blob", rig.Quick)
		var got rig.Log[[]byte]
		w := r.Worker(worker.Config{Concurrency: 1, MaxBytes: 2000})
		worker.Handle(w, blob, func(_ context.Context, j *worker.Job[[]byte]) error {
			got.Add(bytes.Clone(j.Payload))
			clear(j.Payload)
			return []error{errBoom, nil}[j.RetryCount]
		})
		r.Start(w)
		for i, size := range []int{0, 1, 1024, 1025, 3 << 20} {
			payload := bytes.Repeat([]byte{0xff}, size)
			r.Put(blob.Task(payload))
			for _, arrived := range got.Await(t, 2*i+2)[2*i:] {
				if !bytes.Equal(arrived, payload) {
					t.Errorf("a payload of %d bytes arrived changed, with %d", size, len(arrived))
				}
			}
		}
		r.Drained()
	})
}

func TestAPayloadOfTheWrongTypeIsDeadAtOnce(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, returning(nil))
		r.Start(w)
		info := r.Await(r.Put(queue.NewKind[string]("number").Task("seven"))[0], queue.Dead)
		if info.Reason != queue.Undecodable || len(info.Attempts) != 1 || !strings.Contains(info.Error, "cannot unmarshal string") {
			t.Errorf("%+v", info)
		}
	})
}

func TestAnUnknownKindWaitsAnHourForItsHandler(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	core, logs := observer.New(zap.WarnLevel)
	w := r.Worker(worker.Config{Logger: zap.New(core)})
	worker.Handle(w, number, returning(nil))
	r.Start(w)
	id := r.Put(queue.NewKind[int]("new").Task(0))[0]
	if info := r.Await(id, queue.Scheduled); info.RetryCount != 0 || len(info.Attempts) != 0 {
		t.Errorf("%+v", info)
	}
	redistest.Eventually(t, "a warning", func() bool { return logs.FilterField(zap.String("kind", "new")).Len() > 0 })

	r.Server.SetTime(time.Now().Add(61 * time.Minute))
	if info := r.Await(id, queue.Dead); info.Reason != queue.UnknownKind {
		t.Errorf("%+v", info)
	}
}

func TestAKindThatABusyWorkerHandlesIsNotUnknown(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	slow, release := queue.NewKind[int]("slow", queue.Timeout(24*time.Hour)), make(chan struct{})
	busy := r.Worker(worker.Config{Concurrency: 1, Lease: 3 * time.Hour})
	worker.Handle(busy, slow, func(context.Context, *worker.Job[int]) error { <-release; return nil })
	r.Start(busy)
	r.Await(r.Put(slow.Task(0))[0], queue.Running)

	other := r.Worker(worker.Config{})
	worker.Handle(other, number, returning(nil))
	r.Start(other)
	ids := r.Put(slow.Task(1), queue.NewKind[int]("new").Task(0))
	r.Await(ids[0], queue.Scheduled)
	r.Await(ids[1], queue.Scheduled)
	later := time.Now().Add(61 * time.Minute)
	r.Server.SetTime(later)
	r.Await(ids[1], queue.Dead)
	redistest.Eventually(t, "the task to be put back again", func() bool {
		return r.Await(ids[0], queue.Scheduled).DueAt.After(later)
	})
	close(release)
}

func TestMiddlewareWrapsBothSidesInOrder(t *testing.T) {
	t.Parallel()
	sign := func(next queue.Handler[[]queue.Task]) queue.Handler[[]queue.Task] {
		return func(ctx context.Context, tasks []queue.Task) error {
			tasks[0] = tasks[0].With(queue.Header("from", "producer"))
			return next(ctx, tasks)
		}
	}
	r := rig.New(t, redistest.Mini(t), queue.Use(sign))
	var steps rig.Log[string]
	layer := func(name string) worker.Middleware {
		return func(next queue.Handler[*worker.Attempt]) queue.Handler[*worker.Attempt] {
			return func(ctx context.Context, a *worker.Attempt) error {
				steps.Add(name + " " + a.Headers["from"])
				a.Payload = append(a.Payload, '0')
				return next(ctx, a)
			}
		}
	}
	w := r.Worker(worker.Config{Middleware: []worker.Middleware{layer("outer"), layer("inner")}})
	worker.Handle(w, number, func(_ context.Context, j *job) error { steps.Add(fmt.Sprint(j.Payload)); return nil })
	r.Start(w)
	r.Put(number.Task(1))
	if got := steps.Await(t, 3); !slices.Equal(got, []string{"outer producer", "inner producer", "100"}) {
		t.Errorf("%q", got)
	}
}
