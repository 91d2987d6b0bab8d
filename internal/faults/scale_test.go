package faults_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// watchCalls returns a check that no call has held Redis for long since. A call
// is measured by its size, which does not depend on the machine's load. The full
// suite has the machine to itself, and uses the clock.
func watchCalls(t *testing.T, server *redistest.Server) (check func()) {
	const (
		mostWords = 16_000 // a call on all of a scenario's tasks would have more
		longest   = 50 * time.Millisecond
		hiccups   = 2 // calls in which Redis may lose the processor
	)
	if faults.Full() {
		server.Do("config", "set", "slowlog-log-slower-than", longest.Microseconds())
		server.Do("slowlog", "reset")
		return func() {
			if slow := server.Client().SlowLogGet(t.Context(), -1).Val(); len(slow) > hiccups {
				t.Errorf("%d calls took over %s, the last %s: %.40q", len(slow), longest, slow[0].Duration, slow[0].Args)
			}
		}
	}
	stop := server.Monitor()
	return func() {
		if words := stop(); words > mostWords || words < 100 {
			t.Errorf("the largest call has %d words; want a batch, of at most %d", words, mostWords)
		}
	}
}

func TestTasksThatFallDueAtOnceMoveInShortCalls(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	s.Add(faults.Size(20_000, 50_000), faults.Plan{}, queue.Delay(time.Millisecond))
	check := watchCalls(t, s.Server)
	s.Start(faults.Worker{Concurrency: 100})
	s.FinishOnce()
	check()
}

func TestAKilledWorkersThousandsOfTasksAreRecoveredInShortCalls(t *testing.T) {
	t.Parallel()
	s, tasks := faults.New(t), faults.Size(6000, 20_000)
	s.Add(tasks, faults.Plan{})
	p := s.Start(faults.Worker{Concurrency: tasks, Lease: 2 * time.Second, Hang: true})
	s.Reach(faults.Started, tasks)
	p.Kill()
	check := watchCalls(t, s.Server)
	s.Start(faults.Worker{Concurrency: 100, Lease: 2 * time.Second})
	if v := s.Finish(); v.Repeated != tasks || s.Ledger.Count(faults.Recovered) != tasks {
		t.Errorf("%d were recovered; want %d, each run twice", s.Ledger.Count(faults.Recovered), tasks)
	}
	check()
}

func TestAnOperatorsBulkWorkIsShortCallsAndSafeToInterrupt(t *testing.T) {
	t.Parallel()
	r, tasks := rig.New(t, redistest.Real(t)), faults.Size(20_000, 1_000_000)
	doomed := queue.NewKind[int]("doomed", queue.MaxRetries(0))
	for range tasks / 10_000 {
		r.Put(slices.Repeat([]queue.Task{doomed.Task(0)}, 10_000)...)
	}
	w := r.Worker(worker.Config{Concurrency: 100})
	worker.Handle(w, doomed, func(context.Context, *worker.Job[int]) error { return faults.ErrPlanned })
	stop := r.Start(w)
	r.Drained()
	must(t, stop())

	check := watchCalls(t, r.Server)
	dead, all, listed := dlq.New(r.Client), queue.Filter{All: true}, 0
	for _, err := range dead.Tasks(t.Context(), all) {
		must(t, err)
		listed++
	}
	// interrupted stops a change once it is under way, and then runs it again.
	interrupted := func(change func(context.Context, dlq.Options) (dlq.Result, error), left func() int) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := change(ctx, dlq.Options{Limit: tasks / 2, Progress: func(int) { cancel() }}); !errors.Is(err, context.Canceled) {
			t.Fatalf("an interrupted change: %v", err)
		}
		_, err := change(t.Context(), dlq.Options{Limit: left()})
		must(t, err)
	}
	deadNow := func() int { return int(r.Count(queue.DefaultQueue).Dead) }
	interrupted(func(ctx context.Context, o dlq.Options) (dlq.Result, error) {
		return dead.Replay(ctx, all, dlq.ReplayOptions{Options: o})
	}, func() int { return deadNow() - tasks/10 })
	interrupted(func(ctx context.Context, o dlq.Options) (dlq.Result, error) { return dead.Purge(ctx, all, o) }, deadNow)
	check()
	if stats := r.Count(queue.DefaultQueue); listed != tasks || int(stats.Ready) != tasks-tasks/10 || stats.Dead != 0 {
		t.Errorf("listed %d of %d, and left %+v", listed, tasks, stats)
	}
}

// lasting lists the keys that will not expire by themselves within minutes.
func lasting(s *faults.Scene) []string {
	ctx, client := s.T.Context(), s.Server.Client()
	keys := slices.DeleteFunc(client.Keys(ctx, "*").Val(), func(key string) bool {
		ttl := client.PTTL(ctx, key).Val()
		return ttl != -1 && ttl < 5*time.Minute
	})
	slices.Sort(keys)
	return keys
}

func TestMemoryLevelsOffInTheWorkerAndInRedis(t *testing.T) {
	t.Parallel()
	const rounds = 5
	s, tasks, visitors := faults.New(t), faults.Size(6000, 500_000)/rounds, faults.Size(10, 100)/rounds
	resident := s.Start(faults.Worker{Concurrency: 50, Lease: 2 * time.Second})
	type level struct{ heap, goroutines, keys, redis int }
	var levels []level
	for range rounds {
		s.Add(tasks/2, faults.Plan{Fails: 2})
		s.Add(tasks/4, faults.Plan{Fails: 1, Panic: true})
		s.Add(tasks/4, faults.Plan{Fails: 1, Stall: true, Padding: padding}, queue.Timeout(time.Millisecond))
		for i := range visitors {
			p := s.Start(faults.Worker{Lease: faults.ShortLease / 4})
			if redistest.Eventually(t, "it joins", func() bool { return isListed(s, p) }); i%2 == 0 {
				p.Kill()
			} else {
				p.Stop()
			}
		}
		s.Drained()
		redistest.Eventually(t, "the killed workers are forgotten", func() bool {
			return s.Server.Client().ZCard(t.Context(), "rebound:{default}:leases").Val() == 1
		})
		heap, goroutines := resident.Measure()
		levels = append(levels, level{heap, goroutines, len(lasting(s)), int(s.Server.InfoInt("used_memory_dataset") >> 10)})
	}
	const slackKiB = 512
	if first, last := levels[1], levels[rounds-1]; last.heap > first.heap+slackKiB || last.redis > first.redis+slackKiB ||
		last.keys > first.keys || last.goroutines > resident.Concurrency+20 {
		t.Errorf("something grows from round to round: %+v", levels)
	}
	s.Finish()
	want := []string{"rebound:queues", "rebound:{default}:meta", "rebound:{default}:samples"}
	if keys := lasting(s); !slices.Equal(keys, want) {
		t.Errorf("these keys are left for good: %q", keys)
	}
}
