package worker_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var inOrder = []queue.Option{queue.Key("k"), queue.Ordered()}

// crowd counts the handlers that run at once, by key.
type crowd struct {
	mu        sync.Mutex
	now, most map[string]int
}

func newCrowd() *crowd { return &crowd{now: map[string]int{}, most: map[string]int{}} }

func (c *crowd) enter(key string) (leave func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now[key]++
	c.most[key] = max(c.most[key], c.now[key])
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.now[key]--
	}
}

func (c *crowd) peak(key string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.most[key]
}

func TestOrderedTasksRunOneAtATimeInOrderThroughRetriesSnoozesAndDeaths(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		const keys, each = 4, 12
		var (
			running = newCrowd()
			starts  [keys]rig.Log[int]
			snoozed sync.Map
			tasks   []queue.Task
			want    []int
		)
		for range 2 {
			w := r.Worker(worker.Config{Defaults: []queue.Option{rig.Quick}})
			worker.Handle(w, number, func(_ context.Context, j *job) error {
				defer running.enter(j.Key)()
				starts[j.Key[0]-'0'].Add(j.Payload)
				_, again := snoozed.LoadOrStore(j.ID, true)
				switch {
				case j.Payload%4 == 1 && !again:
					return errBoom
				case j.Payload%4 == 2 && !again:
					return retry.Snooze(time.Millisecond)
				case j.Payload%4 == 3:
					return retry.Permanent(errBoom)
				}
				return nil
			})
			r.Start(w)
		}
		for i := range each {
			for key := range keys {
				tasks = append(tasks, number.Task(i, queue.Key(fmt.Sprint(key)), queue.Ordered()))
			}
			if want = append(want, i); i%4 == 1 || i%4 == 2 {
				want = append(want, i)
			}
		}
		r.Put(tasks...)
		r.Drained()
		for key := range keys {
			if got := starts[key].All(); !slices.Equal(got, want) || running.peak(fmt.Sprint(key)) != 1 {
				t.Errorf("key %d ran %v, up to %d at once", key, got, running.peak(fmt.Sprint(key)))
			}
		}
		leavesNoKeys(t, r)
	})
}

func TestADelayedTaskKeepsItsPlaceAndAReplayedOneGoesLast(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var starts rig.Log[int]
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			if starts.Add(j.Payload); len(starts.All()) == 1 {
				return retry.Permanent(errBoom)
			}
			return nil
		})
		tasks := numbers(5, inOrder...)
		tasks[1], tasks[3] = tasks[1].With(queue.Delay(time.Hour)), tasks[3].With(queue.Delay(time.Hour))
		ids := r.Put(tasks...)
		r.Start(w)
		r.Await(ids[0], queue.Dead)

		// The round trip through a file loses neither the key nor the order.
		dead, file := dlq.New(r.Client), new(bytes.Buffer)
		must := func(_ dlq.Result, err error) {
			if t.Helper(); err != nil {
				t.Fatal(err)
			}
		}
		_, err := dead.Export(t.Context(), everyTask, file)
		must(dlq.Result{}, err)
		must(dead.Purge(t.Context(), everyTask, dlq.Options{}))
		must(dead.Import(t.Context(), file))
		must(dead.Replay(t.Context(), everyTask, dlq.ReplayOptions{}))
		if s := r.Count("default"); s.Waiting != 3 || s.Scheduled != 2 {
			t.Fatalf("%+v", s)
		}

		if n, err := r.Cancel(t.Context(), queue.Filter{IDs: ids[3:4]}); n != 1 || err != nil {
			t.Fatal(n, err)
		}
		if n, err := r.RunNow(t.Context(), everyTask); n != 1 || err != nil {
			t.Fatal(n, err)
		}
		r.Drained()
		if got := starts.All(); !slices.Equal(got, []int{0, 1, 2, 4, 0}) {
			t.Errorf("they ran as %v", got)
		}
		leavesNoKeys(t, r)
	})
}

func TestAnOrderedTaskKeepsItsPlaceWhileABreakerParksIt(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		setLimits(t, r, queue.Limits{PerKey: 1})
		var (
			starts rig.Log[int]
			events rig.Log[worker.EventType]
		)
		w := r.Worker(worker.Config{Defaults: []queue.Option{rig.Quick}})
		worker.Handle(w, number, func(_ context.Context, j *job) error {
			if starts.Add(j.Payload); len(starts.All()) <= 3 {
				return errBoom
			}
			return nil
		}, worker.Breaker(worker.BreakerConfig{Threshold: 1, Cooldown: 20 * time.Millisecond}))
		w.Observe(func(e worker.Event) { events.Add(e.Type) })
		r.Put(numbers(4, inOrder...)...)
		stop := r.Start(w)
		r.Drained()
		if got := starts.All(); stop() != nil || !slices.Equal(got, []int{0, 0, 0, 0, 1, 2, 3}) || !slices.Contains(events.All(), worker.BreakerOpened) {
			t.Errorf("they ran as %v, with %q", got, events.All())
		}
		leavesNoKeys(t, r)
	})
}

func TestAKeysOrderedTasksShareItsTokensWithTheRest(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		setLimits(t, r, queue.Limits{PerKey: 1})
		r.Put(append(numbers(3, inOrder...), number.Task(9, queue.Key("k")))...)
		var starts rig.Log[int]
		w := r.Worker(worker.Config{})
		worker.Handle(w, number, func(_ context.Context, j *job) error { starts.Add(j.Payload); return nil })
		r.Start(w)
		if got := starts.Await(t, 4); !slices.Equal(got, []int{0, 9, 1, 2}) {
			t.Errorf("they ran as %v", got)
		}
	})
}

func TestAnOrderedTaskWithoutAKeyIsRefused(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		ordered := queue.NewKind[int]("ordered", queue.Ordered())
		if _, err := r.Enqueue(t.Context(), ordered.Task(0)); err == nil || !strings.Contains(err.Error(), "needs a key") {
			t.Errorf("got %v", err)
		}
		if got := r.Await(r.Put(ordered.Task(0, queue.Key("k")))[0], queue.Ready); got.Key != "k" || !got.Ordered {
			t.Errorf("%+v", got)
		}
	})
}
