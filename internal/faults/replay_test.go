package faults_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// plantDead makes the tasks 0 to n-1 dead in the default queue.
func plantDead(r *rig.Rig, n int) {
	r.T.Helper()
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"id":"id-%d","queue":"default","kind":"planted","payload":%[1]d}`+"\n", i)
	}
	_, err := dlq.New(r.Client).Import(r.T.Context(), strings.NewReader(lines.String()))
	must(r.T, err)
}

// expectEachRunsOnce checks that the n planted tasks are all ready in one queue.
func expectEachRunsOnce(r *rig.Rig, name string, n int) {
	r.T.Helper()
	var runs rig.Log[int]
	w := r.Worker(worker.Config{Queues: []worker.Queue{{Name: name}}})
	worker.Handle(w, queue.NewKind[int]("planted"), func(_ context.Context, job *worker.Job[int]) error {
		runs.Add(job.Payload)
		return nil
	})
	stop := r.Start(w)
	r.Drained()
	must(r.T, stop())
	ran := slices.Sorted(slices.Values(runs.All()))
	if total, distinct := len(ran), len(slices.Compact(ran)); total != n || distinct != n || r.Count("default").Dead != 0 {
		r.T.Errorf("%d runs of %d tasks, with %d still dead; want %d, once each", total, distinct, r.Count("default").Dead, n)
	}
	for _, problem := range r.Broken() {
		r.T.Errorf("doctor: %s", problem)
	}
}

func TestAReplayKilledAtAnyCallAndRunTwiceAtOnceDoublesNothing(t *testing.T) {
	t.Parallel()
	const calls = 24 // more than a replay makes up to the end of its first batch
	for to, flags := range map[string][]string{"default": {"--all"}, "other": {"--queue", "default", "--to-queue", "other"}} {
		t.Run("to "+to, func(t *testing.T) {
			t.Parallel()
			r, tasks := rig.New(t, redistest.Real(t)), faults.Size(3500, 100_000)
			plantDead(r, tasks)
			replay := func(url string, more ...string) *exec.Cmd {
				return cmdtest.Command(t, url, "dlq", slices.Concat([]string{"replay"}, flags, more)...)
			}
			for fatal := range int64(calls) {
				// The call goes on to Redis after its sender is dead.
				proxy := redistest.NewProxy(t, r.Server)
				var seen atomic.Int64
				caught, deliver := proxy.Hold(func(c redistest.Call) bool { return c.IsScript() && seen.Add(1) > fatal })
				operator, err := redistest.Spawn(replay(proxy.URL(), "--rate", "1000/s"))
				must(t, err)
				select {
				case <-caught:
				case <-operator.Done():
					t.Fatalf("the replay ended before call %d", fatal)
				}
				operator.Kill()
				deliver()
			}
			if dead := int(r.Count("default").Dead); dead == 0 || dead == tasks {
				t.Fatalf("%d of %d tasks are dead, so no replay was cut short", dead, tasks)
			}
			first, second := replay(r.Server.URL()), replay(r.Server.URL())
			must(t, first.Start())
			must(t, second.Run())
			must(t, first.Wait())
			expectEachRunsOnce(r, to, tasks)
		})
	}
}

func TestAReplayWhoseRepliesAreLostCountsExactly(t *testing.T) {
	t.Parallel()
	const tasks = 1500
	server := redistest.Real(t)
	proxy := redistest.NewProxy(t, server)
	s := faults.At(t, proxy.URL(), "")
	plantDead(s.Rig, tasks)
	var scripts atomic.Int64
	proxy.Intercept(func(c redistest.Call) redistest.Action {
		if c.Name() == "evalsha" && scripts.Add(1)%2 == 0 {
			return redistest.CutAfter
		}
		return redistest.Pass
	})
	dead := dlq.New(s.Client)
	for _, f := range []queue.Filter{{All: true}, {Kinds: []string{"planted"}}} {
		result, err := dead.Replay(t.Context(), f, dlq.ReplayOptions{Limit: tasks / 2})
		if err != nil || result.Done != tasks/2 || result.Skipped != 0 {
			t.Fatalf("%+v: got %+v, %v", f, result, err)
		}
	}
	proxy.Intercept(nil)
	expectEachRunsOnce(s.Rig, "default", tasks)
}

func TestAReplayCarriesTasksToAQueueOnAnotherClusterNode(t *testing.T) {
	t.Parallel()
	const tasks = 1200
	cluster := redistest.NewCluster(t)
	to := "other"
	for cluster.Owner("{"+to+"}") == cluster.Owner("{default}") {
		to += "x"
	}
	s := faults.At(t, cluster.URL(), "")
	plantDead(s.Rig, tasks)
	result, err := dlq.New(s.Client).Replay(t.Context(), queue.Filter{All: true}, dlq.ReplayOptions{ToQueue: to})
	if err != nil || result.Done != tasks {
		t.Fatalf("got %+v, %v", result, err)
	}
	expectEachRunsOnce(s.Rig, to, tasks)
}
