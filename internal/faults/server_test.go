package faults_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

var brief = faults.Plan{Sleep: 10 * time.Millisecond}

func TestWorkResumesAfterEachOfFiveRestarts(t *testing.T) {
	t.Parallel()
	s := faults.On(t, redistest.Durable(t))
	s.Start(faults.Worker{})
	s.Start(faults.Worker{})
	stop := s.Load(brief)
	for range 5 {
		s.Flowing()
		s.Server.Restart()
	}
	s.Flowing()
	must(t, stop())
	s.FinishOnce()
}

func TestWorkResumesOnAServerThatCameBackEmpty(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	s.Add(1, faults.Plan{})
	s.Excuse(1)
	p := s.Start(faults.Worker{Hang: true, Lease: faults.ShortLease})
	p.Await(faults.Started, 1)
	s.Server.Restart()
	p.Await(faults.Cancelled, 1)
	p.Release()
	s.Add(10, faults.Plan{})
	s.FinishOnce()
}

func TestAnOutageOfSeveralLeasesCostsLiveWorkersNothing(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	for name, outage := range map[string]func(*redistest.Server) (end func()){
		"down":   func(s *redistest.Server) func() { s.Kill(); return s.Start },
		"frozen": func(s *redistest.Server) func() { s.Pause(); return s.Resume },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := faults.On(t, redistest.Durable(t))
			s.Add(6, faults.Plan{})
			var holders []*faults.Process
			for range 3 {
				holders = append(holders, s.Start(faults.Worker{Lease: lease, Concurrency: 2, Hang: true}))
			}
			s.Reach(faults.Started, 6)
			s.Start(faults.Worker{Lease: lease})

			end := outage(s.Server)
			time.Sleep(2 * lease)
			end()
			// This one saw no outage, and finds every lease lapsed.
			s.Start(faults.Worker{Lease: lease})
			time.Sleep(3 * lease / 2)
			for _, p := range holders {
				p.Release()
			}
			s.FinishOnce()
		})
	}
}

// replicated makes an accepted task safe from a failover.
var replicated = queue.WaitForReplicas(1, time.Second)

func TestWorkResumesAfterASentinelFailover(t *testing.T) {
	t.Parallel()
	set := redistest.Sentinels(t)
	s := faults.At(t, set.URL(), "", replicated)
	s.Lossy = true
	s.Start(faults.Worker{Lease: 2 * time.Second})
	stop := s.Load(brief)
	s.Reach(faults.Succeeded, 50)

	set.Primary.Kill()
	redistest.Eventually(t, "the replica takes over", func() bool { return set.Replica.Info("role") == "master" })
	set.Replica.Replica()
	s.Flowing()
	_ = stop() // some enqueues fail in a failover, and the scene knows which
	s.Add(10, brief)
	s.Finish()
}

func TestWorkResumesAfterAClusterFailover(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	primary := cluster.Owner("{" + queue.DefaultQueue + "}")
	replica := cluster.Replica(primary)
	s := faults.At(t, cluster.URL(), "", replicated)
	s.Lossy = true
	s.Start(faults.Worker{Lease: 2 * time.Second})
	stop := s.Load(brief)
	s.Reach(faults.Succeeded, 50)

	primary.Kill()
	redistest.Eventually(t, "the replica takes over", func() bool { return replica.Info("role") == "master" })
	promoted := time.Now()
	s.Flowing()
	// Left to itself, go-redis finds the new primary after a minute.
	if waited := time.Since(promoted); waited > 30*time.Second {
		t.Errorf("work resumed after %s", waited)
	}
	_ = stop() // the new primary has no replica, so no enqueue is confirmed
	for range 6 {
		q, err := queue.Open(t.Context(), cluster.URL())
		if err != nil {
			t.Fatalf("a new client, with the old primary still down: %v", err)
		}
		must(t, q.Close())
	}
	s.Finish()
}

func TestWorkResumesWhenOneAddressLeadsToANewPrimary(t *testing.T) {
	t.Parallel()
	for name, failOver := range map[string]func(*redistest.Proxy, *redistest.Server, *redistest.Server){
		"after a time down": func(proxy *redistest.Proxy, old, next *redistest.Server) {
			proxy.Switch(nil)
			time.Sleep(faults.Size(3*time.Second, 30*time.Second))
			old.Sync(next)
			next.Do("replicaof", "no", "one")
			proxy.Switch(next)
		},
		"with connections open to the demoted one": func(proxy *redistest.Proxy, old, next *redistest.Server) {
			old.Do("failover")
			redistest.Eventually(t, "the two change roles", func() bool {
				return next.Info("role") == "master" && old.Info("master_failover_state") == "no-failover"
			})
			proxy.Redirect(next)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, proxy := proxied(t)
			next := s.Server.Replica()
			s.Start(faults.Worker{})
			s.Start(faults.Worker{})
			stop := s.Load(brief)
			s.Reach(faults.Succeeded, 50)
			failOver(proxy, s.Server, next)
			s.Flowing()
			_ = stop() // a long time down fails some enqueues
			s.FinishOnce()
		})
	}
}

func TestAnEnqueueCanWaitForAReplica(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) (url string, replica *redistest.Server){
		"plain": func(t *testing.T) (string, *redistest.Server) {
			primary := redistest.Real(t)
			return primary.URL(), primary.Replica()
		},
		"cluster": func(t *testing.T) (string, *redistest.Server) {
			cluster := redistest.NewCluster(t)
			// Other nodes have replicas too, whose word must not count.
			owner := cluster.Owner("{" + queue.DefaultQueue + "}")
			cluster.Replica(cluster.Nodes[(slices.Index(cluster.Nodes, owner)+1)%3])
			return cluster.URL(), cluster.Replica(owner)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, replica := start(t)
			s := faults.At(t, url, "", queue.WaitForReplicas(1, 200*time.Millisecond))
			confirmed := func() bool {
				_, err := s.Offer([]faults.Plan{{}})
				return err == nil
			}
			redistest.Eventually(t, "an enqueue is confirmed", confirmed)

			replica.Pause()
			for range 3 {
				ids, err := s.Offer([]faults.Plan{{}})
				if !errors.Is(err, queue.ErrNotReplicated) || !errors.Is(err, queue.ErrUnknownOutcome) {
					t.Fatalf("with the replica paused: %v", err)
				}
				s.Await(ids[0], queue.Ready)
			}
			replica.Resume()
			redistest.Eventually(t, "an enqueue is confirmed again", confirmed)
			s.Start(faults.Worker{})
			s.FinishOnce()
		})
	}
}

func TestAResentEnqueueStillWaitsForTheReplica(t *testing.T) {
	t.Parallel()
	primary := redistest.Real(t)
	replica, proxy := primary.Replica(), redistest.NewProxy(t, primary)
	s := faults.At(t, proxy.URL(), "", queue.WaitForReplicas(1, 200*time.Millisecond))
	_, _ = s.Offer([]faults.Plan{{}}) // only so that the next is one call
	replica.Pause()
	caught := proxy.Once(redistest.CutAfter, enqueues)
	if _, err := s.Offer([]faults.Plan{{}}); !errors.Is(err, queue.ErrNotReplicated) {
		t.Errorf("with the replica paused: %v", err)
	}
	await(t, caught)
	s.Start(faults.Worker{})
	s.FinishOnce()
}

func TestQueuesSpreadOverAClusterAndSurviveSlotMigration(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	s := faults.At(t, cluster.URL(), "")
	var (
		queues []worker.Queue
		stops  []func() error
	)
	for _, name := range []string{"busy", "{", "}", "{}", "a{b}c", "}{", "mail", "images"} {
		queues = append(queues, worker.Queue{Name: name})
		s.Add(1, faults.Plan{Fails: 99}, queue.In(name), queue.ID("{id}"))
	}
	for _, node := range cluster.Nodes {
		if !slices.ContainsFunc(node.Client().Keys(t.Context(), "*").Val(), func(key string) bool { return strings.HasSuffix(key, ":tasks") }) {
			t.Errorf("the node at %s has no queue", node.Addr())
		}
	}
	s.Start(faults.Worker{Queues: queues})
	s.Start(faults.Worker{Queues: queues})
	for _, plan := range []faults.Plan{brief, {Fails: 1, Padding: padding}} {
		stops = append(stops, s.Load(plan, queue.In("busy")))
	}
	for range 3 {
		s.Flowing()
		cluster.MoveSlot("{busy}", func() { time.Sleep(20 * time.Millisecond) })
	}
	s.Flowing()
	for _, stop := range stops {
		must(t, stop())
	}
	s.FinishOnce()
}

func TestNoCallerSeesAScriptFlush(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	p := s.Start(faults.Worker{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for s.Server.Client().ScriptFlush(ctx).Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
	}()

	dead := dlq.New(s.Client)
	for round := range faults.Size(10, 200) {
		s.Add(20, faults.Plan{Fails: 1})
		s.Add(1, faults.Plan{}, queue.Delay(time.Millisecond))
		plan := s.Number(faults.Plan{Fails: 99})
		s.Excuse(plan.N)
		id := s.Put(faults.Planned.Task(plan, queue.ID(fmt.Sprint("dies", round))))[0]
		filter := queue.Filter{IDs: []string{id}}
		s.Await(id, queue.Dead)
		_, list := dead.TaskPage(ctx, filter, "", 10)
		_, summary := dead.Summary(ctx, filter)
		_, edit := dead.Edit(ctx, filter, dlq.Edit{NewKey: true}, dlq.Options{})
		_, replay := dead.Replay(ctx, filter, dlq.ReplayOptions{})
		s.Await(id, queue.Dead)
		_, purge := dead.Purge(ctx, filter, dlq.Options{})
		_, stats := s.Stats(ctx)
		_, doctor := s.Doctor(ctx)
		must(t, errors.Join(list, summary, edit, replay, purge, stats, doctor))
	}
	if s.FinishOnce(); strings.Contains(p.Log(), "NOSCRIPT") {
		t.Error("the worker logged a missing script")
	}
}
