package queue_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var note = queue.NewKind[string]("note")

func TestAnEnqueuedTaskReadsBackWhole(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		const payload = "{ \"big\": 12345678901234567890,\n\"html\": \"<é>\" }"
		policy := retry.Policy{Initial: time.Second, Jitter: retry.None}
		at := time.Date(2033, 5, 18, 3, 33, 20, 0, time.UTC) // 2e12 ms, which miniredis abbreviates
		id, err := r.Enqueue(t.Context(), queue.NewKind[json.RawMessage]("raw", queue.In("a{b}")).Task(json.RawMessage(payload),
			queue.At(at), queue.MaxRetries(0), queue.Retry(policy), queue.Timeout(time.Hour), queue.Header("h", "v")))
		if err != nil {
			t.Fatal(err)
		}
		got, err := r.Lookup(t.Context(), "", id)
		if err != nil || got.Queue != "a{b}" || got.Kind != "raw" || got.State != queue.Scheduled || string(got.Payload) != payload ||
			!got.DueAt.Equal(at) || got.MaxRetries != 0 || got.Policy != policy || got.Timeout != time.Hour || got.Headers["h"] != "v" ||
			time.Since(got.EnqueuedAt).Abs() > time.Minute {
			t.Errorf("%+v, %v", got, err)
		}
		if _, err := r.Lookup(t.Context(), "other", id); !errors.Is(err, queue.ErrNotFound) {
			t.Errorf("in another queue: %v", err)
		}
	})
}

func TestABadTaskIsRefusedByNameAndFailsNoOther(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	long := strings.Repeat("x", 257)
	cases := []struct {
		want string
		task queue.Task
	}{
		{"zero value", queue.Task{}},
		{"kind name is empty", queue.NewKind[int]("").Task(1)},
		{"257 bytes long, and the limit is 256", note.Task("", queue.ID(long))},
		{"id is empty", note.Task("", queue.ID(""))},
		{"control character", note.Task("", queue.In("a\nb"))},
		{"not valid UTF-8", note.Task("", queue.In("\xff"))},
		{"queue.ID has no meaning for a kind", queue.NewKind[int]("k", queue.ID("x")).Task(1)},
		{"queue.Prefix has no meaning for a task", note.Task("", queue.Prefix("p"))},
		{"empty queue.Option", note.Task("", queue.Option{})},
		{"negative", note.Task("", queue.MaxRetries(-1))},
		{"not positive", note.Task("", queue.Timeout(0))},
		{"queue.Retry", note.Task("", queue.Retry(retry.Policy{Jitter: 7}))},
		{"the limit is 4096", note.Task("", queue.Header("h", strings.Repeat(long, 16)))},
		{"cannot be encoded", queue.NewKind[float64]("k").Task(math.NaN())},
		{"not JSON", queue.NewKind[json.RawMessage]("k").Task([]byte("{"))},
		{"8 MiB", queue.NewKind[[]byte]("k").Task(make([]byte, queue.MaxPayload+1))},
	}
	tasks := []queue.Task{note.Task("good")}
	for _, c := range cases {
		tasks = append(tasks, c.task)
	}
	ids, err := r.EnqueueAll(t.Context(), append(tasks, note.Task("good too", queue.ID(long[1:]))))
	batch, ok := errors.AsType[*queue.BatchError](err)
	if !ok || len(batch.Failed) != len(cases) || r.Count("default").Ready != 2 || ids[0] == "" || ids[len(ids)-1] != long[1:] {
		t.Fatalf("ids %q, %v", ids, err)
	}
	for i, f := range batch.Failed {
		if f.Index != i+1 || ids[f.Index] != "" || !strings.Contains(f.Err.Error(), cases[i].want) {
			t.Errorf("task %d: got %v, want %q", f.Index, f.Err, cases[i].want)
		}
	}
}

func TestAGivenIDIsUniqueWhileItsTaskIsLiveOrDead(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		refused := func(id, state string) {
			t.Helper()
			got, err := r.Enqueue(t.Context(), note.Task("again", queue.ID(id)))
			if got != "" || !errors.Is(err, queue.ErrDuplicate) || !strings.Contains(err.Error(), state) {
				t.Errorf("id %s, which is %s: got %q, %v", id, state, got, err)
			}
		}
		generated := r.Put(note.Task("ok"), note.Task("ok", queue.ID("later"), queue.Delay(time.Hour)),
			note.Task("fail", queue.ID("doomed")), note.Task("ok", queue.ID("later"), queue.In("other")))[0]
		refused("later", "scheduled")
		refused("doomed", "ready")
		refused(generated, "ready")
		if _, err := r.Lookup(t.Context(), "", "later"); !errors.Is(err, queue.ErrAmbiguous) {
			t.Errorf("an id in two queues: %v", err)
		}
		twin := note.Task("ok", queue.ID("twin"))
		if ids, err := r.EnqueueAll(t.Context(), []queue.Task{twin, twin}); !errors.Is(err, queue.ErrDuplicate) || !slices.Equal(ids, []string{"twin", ""}) {
			t.Errorf("twins in one batch: %q, %v", ids, err)
		}

		var keys rig.Log[string]
		w := r.Worker(worker.Config{})
		worker.Handle(w, note, func(_ context.Context, j *worker.Job[string]) error {
			if j.ID == "twin" {
				keys.Add(j.IdempotencyKey)
			}
			return map[string]error{"fail": retry.Permanent(errors.ErrUnsupported)}[j.Payload]
		})
		r.Start(w)
		r.Await("doomed", queue.Dead)
		refused("doomed", "dead")
		redistest.Eventually(t, "the id is free", func() bool { _, err := r.Enqueue(t.Context(), twin); return err == nil })
		if got := keys.Await(t, 2); got[0] == got[1] {
			t.Errorf("two tasks had the idempotency key %s", got[0])
		}
	})
}

func TestConcurrentEnqueuesEachLearnTheirOwnOutcome(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	var (
		callers       sync.WaitGroup
		stored, maybe rig.Log[string]
	)
	for caller := range 32 {
		callers.Go(func() {
			for i := range 50 {
				// Every fourth caller gives up at about the time of a round trip.
				patience := time.Minute
				if caller%4 == 0 {
					patience = time.Duration(i) * 10 * time.Microsecond
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				id, err := r.Enqueue(ctx, note.Task("hello"))
				cancel()
				switch {
				case err == nil:
					stored.Add(id)
				case caller%4 != 0 || !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, queue.ErrUnknownOutcome) == (id == ""):
					t.Errorf("caller %d: %q, %v", caller, id, err)
				case id != "":
					maybe.Add(id)
				}
			}
		})
	}
	callers.Wait()
	r.Put(note.Task("after them all"))
	if got, want := r.Count("default").Ready, len(stored.All())+len(maybe.All())+1; got != int64(want) {
		t.Errorf("%d tasks are stored, want %d", got, want)
	}
}

func TestAFullRedisRefusesTasksAndStillDrains(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	r.Put(slices.Repeat([]queue.Task{note.Task("x", queue.MaxRetries(1), rig.Quick)}, 100)...)
	r.Server.Client().ConfigSet(t.Context(), "maxmemory", "1")
	if _, err := r.Enqueue(t.Context(), note.Task("x", queue.ID("id"))); !errors.Is(err, queue.ErrFull) {
		t.Fatalf("got %v", err)
	}
	w := r.Worker(worker.Config{Queues: []worker.Queue{{Name: "default"}, {Name: "new"}}})
	worker.Handle(w, note, func(context.Context, *worker.Job[string]) error { return errors.ErrUnsupported })
	r.Start(w)
	r.Drained()
	redistest.Eventually(t, "the worker is ready", func() bool { return w.Ready() == nil })
	if got := r.Count("default").Totals; got != (queue.Totals{Retried: 100, Died: 100}) {
		t.Errorf("%+v", got)
	}
}

func TestAServerThatEvictsTasksIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t, "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")
	if _, err := queue.Open(t.Context(), server.URL()); err == nil || !strings.Contains(err.Error(), "maxmemory-policy noeviction") {
		t.Errorf("got %v", err)
	}
	r := rig.New(t, server, queue.AllowEviction())
	if r.Damaged = true; len(r.Broken()) != 1 {
		t.Errorf("doctor found %q", r.Broken())
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		r.Damaged = true
		id := r.Put(note.Task("x"))[0]
		r.Server.Client().HSet(t.Context(), "rebound:{default}:meta", "format", "2")
		_, enqueue := r.Enqueue(t.Context(), note.Task("x"))
		_, lookup := r.Lookup(t.Context(), "", id)
		w := r.Worker(worker.Config{})
		worker.Handle(w, note, func(context.Context, *worker.Job[string]) error { return nil })
		for _, err := range []error{enqueue, lookup, w.Run(t.Context())} {
			if !errors.Is(err, queue.ErrNewerFormat) || !strings.Contains(err.Error(), `format "2"`) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestCloseLeavesTheCallersOwnClientOpen(t *testing.T) {
	t.Parallel()
	client := redistest.Mini(t).Client()
	q, err := queue.New(t.Context(), client, queue.Prefix("app"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := q.Enqueue(t.Context(), note.Task("x")); err != nil || q.Close() != nil {
		t.Fatal(err)
	}
	if _, err := q.Enqueue(t.Context(), note.Task("x")); !errors.Is(err, queue.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	if n, err := client.LLen(t.Context(), "app:{default}:ready").Result(); n != 1 {
		t.Errorf("%d, %v", n, err)
	}
	if _, err := queue.New(t.Context(), (*redis.Client)(nil)); err == nil {
		t.Error("a nil client was accepted")
	}
}
