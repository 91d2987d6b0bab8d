package faults_test

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

var (
	chaosTasks = flag.Int("chaos.tasks", 5000, "how many tasks TestChaos enqueues")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "picks TestChaos's tasks and the order of its faults")
)

var chaosWorker = faults.Worker{
	Concurrency: 50, Lease: faults.ShortLease, Grace: 20 * time.Millisecond,
	Queues: []worker.Queue{{Name: "first"}, {Name: "second"}}, Program: runsFlows,
}

// chaos is a soak's faults, which overlap.
type chaos struct {
	*faults.Scene
	random  *rand.Rand
	proxy   *redistest.Proxy
	workers []*faults.Process
	leaving []*faults.Process
	// calm is when the last fault ends.
	calm time.Time
}

var chaosFaults = []struct {
	name string
	do   func(c *chaos, victim int)
}{
	{"kills", func(c *chaos, victim int) {
		c.workers[victim].Kill()
		c.workers[victim] = c.Spawn(chaosWorker)
	}},
	{"shutdowns", func(c *chaos, victim int) {
		c.workers[victim].Term()
		c.leaving = append(c.leaving, c.workers[victim])
		c.workers[victim] = c.Spawn(chaosWorker)
	}},
	{"short freezes", func(c *chaos, victim int) {
		c.workers[victim].Pause()
		c.after(faults.ShortLease, c.workers[victim].Resume)
	}},
	{"spells of cut calls", func(c *chaos, _ int) {
		c.proxy.Intercept(cutAFifth)
		c.after(time.Second, func() { c.proxy.Intercept(nil) })
	}},
	{"Redis restarts", func(c *chaos, _ int) { c.Server.Restart() }},
	// Leases are taken only after a while with no failed call.
	{"freezes past the lease", func(c *chaos, victim int) {
		c.workers[victim].Pause()
		time.Sleep(4 * faults.ShortLease)
		c.workers[victim].Resume()
	}},
}

// after ends a fault at a random time within limit.
func (c *chaos) after(limit time.Duration, end func()) {
	d := time.Duration(c.random.Int64N(int64(limit)))
	if at := time.Now().Add(d); at.After(c.calm) {
		c.calm = at
	}
	time.AfterFunc(d, end)
}

func randomPlan(random *rand.Rand) (plan faults.Plan) {
	switch roll := random.IntN(1000); {
	case roll < 5:
		plan.Fails = 99
	case roll < 10:
		plan.Fails, plan.Panic = 1, true
	case roll < 100:
		plan.Fails = 1 + random.IntN(faults.MaxRetries)
	case roll < 120:
		plan.Padding = padding
	}
	if random.IntN(10) == 0 {
		plan.Sleep = time.Duration(random.IntN(100)) * time.Millisecond
	}
	return plan
}

// produce offers the tasks, and some flows, over several seconds at least, and
// never far ahead of the workers.
func produce(s *flowBook, random *rand.Rand, tasks int) {
	const mostAhead = 20_000
	size := min(max(tasks/250, 1), 500)
	for offered := 0; offered < tasks && s.T.Context().Err() == nil; offered += size {
		plans := make([]faults.Plan, min(size, tasks-offered))
		for i := range plans {
			plans[i] = randomPlan(random)
		}
		opts := []queue.Option{queue.In(chaosWorker.Queues[random.IntN(2)].Name)}
		if random.IntN(10) == 0 {
			opts = append(opts, queue.Delay(time.Duration(random.IntN(500))*time.Millisecond))
		}
		_, _ = s.Offer(plans, opts...) // the scene knows which were accepted
		if random.IntN(4) == 0 {
			s.add(random, random.IntN(min(size, 40)+1))
		}
		time.Sleep(20 * time.Millisecond)
		if offered-s.Ledger.Count(faults.Finished)-s.Ledger.Count(faults.Died) > mostAhead {
			time.Sleep(200 * time.Millisecond)
		}
	}
}

func TestChaos(t *testing.T) {
	t.Parallel()
	server := redistest.Durable(t)
	c := &chaos{random: rand.New(rand.NewPCG(*chaosSeed, 1)), proxy: redistest.NewProxy(t, server)}
	c.Scene = faults.At(t, c.proxy.URL(), "")
	c.Server = server
	for range 3 {
		c.workers = append(c.workers, c.Start(chaosWorker))
	}
	flows := &flowBook{Scene: c.Scene}
	produced := make(chan struct{})
	go func() {
		defer close(produced)
		produce(flows, rand.New(rand.NewPCG(*chaosSeed, 2)), *chaosTasks)
	}()

	// Each round has every fault once, so that even a short soak meets them all.
	rounds := 0
	for producing := true; producing; rounds++ {
		for _, i := range c.random.Perm(len(chaosFaults)) {
			time.Sleep(time.Duration(100+c.random.IntN(700)) * time.Millisecond)
			chaosFaults[i].do(c, c.random.IntN(len(c.workers)))
		}
		select {
		case <-produced:
			producing = false
		default:
		}
	}
	time.Sleep(time.Until(c.calm))
	for _, p := range c.leaving {
		redistest.Eventually(t, "a worker that was told to stop exits", p.Exited)
	}

	v := c.Finish()
	flows.judge()
	var names []string
	for _, fault := range chaosFaults {
		names = append(names, fault.name)
	}
	t.Logf("seed %d, %d each of %s, %d lost leases, %d tasks recovered",
		*chaosSeed, rounds, strings.Join(names, ", "), c.Ledger.Count(faults.LeaseLost), c.Ledger.Count(faults.Recovered))
	if v.Accepted < *chaosTasks/2 {
		t.Errorf("only %d of %d tasks were accepted", v.Accepted, *chaosTasks)
	}
}
