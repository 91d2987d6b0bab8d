package faults_test

import (
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

// onOneServerAndOnACluster runs a scenario twice. On one server a proxy cuts a
// fifth of the workers' calls, and on the cluster shake moves the queue's slot.
func onOneServerAndOnACluster(t *testing.T, scenario func(t *testing.T, s *faults.Scene, config faults.Worker, shake func())) {
	t.Helper()
	config := faults.Worker{Concurrency: 20, Lease: faults.ShortLease}
	t.Run("cut calls", func(t *testing.T) {
		t.Parallel()
		s, config := faults.New(t), config
		proxy := redistest.NewProxy(t, s.Server)
		config.URL = proxy.URL()
		scenario(t, s, config, func() {
			var left atomic.Int64
			left.Store(200)
			proxy.Intercept(func(c redistest.Call) redistest.Action {
				if left.Add(-1) < 0 {
					return redistest.Pass
				}
				return cutAFifth(c)
			})
		})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		cluster := redistest.NewCluster(t)
		scenario(t, faults.At(t, cluster.URL(), ""), config, func() { cluster.MoveSlot("{default}", func() {}) })
	})
}

func TestOrderHoldsThroughKillsAndRetries(t *testing.T) {
	t.Parallel()
	onOneServerAndOnACluster(t, func(t *testing.T, s *faults.Scene, config faults.Worker, shake func()) {
		const keys = 10
		each := faults.Size(40, 400)
		for i := range keys * each {
			s.Add(1, faults.Plan{Sleep: 5 * time.Millisecond, Fails: i % 7 / 5}, queue.Key(strconv.Itoa(i%keys)), queue.Ordered())
		}
		first := s.Start(config)
		s.Reach(faults.Finished, keys*each/4)
		first.Kill()
		second := s.Start(config)
		shake()
		s.Reach(faults.Finished, keys*each/2)
		s.Start(config)
		second.Kill()
		s.Finish()

		// Tasks are numbered as they were enqueued. A worker that has lost its lease
		// may run on for a moment, so only the others are held to the order.
		stale := map[int]bool{}
		for _, e := range s.Ledger.Of(faults.LeaseLost) {
			stale[e.Worker] = true
		}
		var started, finished [keys]int
		for _, e := range s.Ledger.All() {
			key := (e.Task + keys - 1) % keys
			switch {
			case e.What == faults.Finished:
				finished[key] = max(finished[key], e.Task)
			case e.What != faults.Started:
			case e.Task > keys && finished[key] < e.Task-keys:
				t.Fatalf("task %d started before task %d had finished", e.Task, e.Task-keys)
			case e.Task < started[key] && !stale[e.Worker]:
				t.Fatalf("task %d started after task %d", e.Task, started[key])
			default:
				started[key] = max(started[key], e.Task)
			}
		}
	})
}

func TestAKillLeaksNoSlotOrTokenAndExceedsNoLimit(t *testing.T) {
	t.Parallel()
	onOneServerAndOnACluster(t, func(t *testing.T, s *faults.Scene, config faults.Worker, shake func()) {
		const flood, other = 100, 100
		must(t, s.SetLimits(t.Context(), "default", queue.Limits{Rate: 200, Per: 100 * time.Millisecond, Concurrency: 5, PerKey: 3}))
		s.Add(flood, faults.Plan{}, queue.Key("flood"))
		s.Add(other, faults.Plan{})
		config.Hang = true
		holdsTheLimits := func(p *faults.Process) {
			p.Await(faults.Started, 5)
			flooding := 0
			for _, e := range s.Ledger.Of(faults.Started) {
				if e.Worker == p.Number && e.Task <= flood {
					flooding++
				}
			}
			if stats := s.Count("default"); stats.Running > 5 || stats.Waiting != flood-3 || flooding < 3 {
				t.Fatalf("%d of the flood started: %+v", flooding, stats)
			}
		}
		first := s.Start(config)
		holdsTheLimits(first)
		second := s.Start(config)
		first.Kill()
		holdsTheLimits(second)
		shake()
		second.Release()
		s.Finish()
	})
}

func TestAUniqueKeyIsFreedHoweverItsTaskEnds(t *testing.T) {
	t.Parallel()
	onOneServerAndOnACluster(t, func(t *testing.T, s *faults.Scene, config faults.Worker, shake func()) {
		s.Others = true
		unique, all := queue.Unique("u"), queue.Filter{All: true}
		taken := func(id string) {
			t.Helper()
			_, err := s.Enqueue(t.Context(), faults.Planned.Task(faults.Plan{}, unique))
			if refusal, ok := errors.AsType[*queue.UniqueError](err); !ok || refusal.ID != id {
				t.Fatalf("a twin of %s got %v", id, err)
			}
		}

		// A crash does not end the task, and its success on another worker does.
		hanging := config
		hanging.Hang = true
		id, first := s.Add(1, faults.Plan{}, unique)[0], s.Start(hanging)
		first.Await(faults.Started, 1)
		first.Kill()
		taken(id)
		s.Start(config)
		s.Drained()
		shake()

		s.Await(s.Add(1, faults.Plan{Fails: faults.MaxRetries + 1}, unique)[0], queue.Dead)
		id = s.Add(1, faults.Plan{Sleep: time.Hour}, unique)[0]
		s.Await(id, queue.Running)
		_, err := dlq.New(s.Client).Purge(t.Context(), all, dlq.Options{})
		must(t, err)
		taken(id)
		_, err = s.Cancel(t.Context(), queue.Filter{IDs: []string{id}})
		must(t, err)
		s.Drained()
		s.Excuse(2)
		s.Excuse(3)

		s.Add(1, faults.Plan{}, unique)
		s.Finish()
	})
}
