package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// splitPlan is a step that adds children, to two queues in turn.
type splitPlan struct {
	faults.Plan
	Children []faults.Plan
}

var (
	splitting  = queue.NewKind[splitPlan]("split")
	flowQueues = []worker.Queue{{Name: "first"}, {Name: "second"}}
	runsFlows  = faults.NewProgram("flows", handleSplits)
	flowWorker = faults.Worker{Concurrency: 20, Lease: faults.ShortLease, Queues: flowQueues, Program: runsFlows}
)

func inFlowQueue(n int) queue.Option { return queue.In(flowQueues[n%len(flowQueues)].Name) }

func handleSplits(in *faults.Inside) {
	in.Then(func(w *worker.Worker) {
		worker.Handle(w, splitting, func(ctx context.Context, job *worker.Job[splitPlan]) error {
			for i, plan := range job.Payload.Children {
				if err := flow.Spawn(ctx, job, faults.Planned.Task(plan, inFlowQueue(i))); err != nil {
					return err
				}
			}
			return in.Run(ctx, &worker.Job[faults.Plan]{Attempt: job.Attempt, Payload: job.Payload.Plan})
		})
	})
}

// flowBook is the flows that a scene has started, and which tasks follow which.
type flowBook struct {
	*faults.Scene
	ids     []string
	follows [][2]int
}

// add starts a flow: a first step, then one beside another that adds children,
// then a join. It tries until Redis has the flow, which its id makes safe.
func (b *flowBook) add(random *rand.Rand, children int) {
	plan := func(parents ...faults.Plan) faults.Plan {
		p := b.Number(faults.Plan{Fails: random.IntN(5) / 4, Sleep: time.Duration(random.IntN(10)) * time.Millisecond})
		for _, parent := range parents {
			b.follows = append(b.follows, [2]int{p.N, parent.N})
		}
		return p
	}
	anywhere := func() queue.Option { return inFlowQueue(random.IntN(2)) }
	first := plan()
	beside, split := plan(first), splitPlan{Plan: plan(first)}
	split.Fails = 0
	for range children {
		split.Children = append(split.Children, plan(split.Plan))
	}
	id := strconv.Itoa(first.N)
	g := flow.New("soak").ID(id)
	g.Step("first", faults.Planned.Task(first, anywhere())).Then("split", splitting.Task(split, anywhere()))
	g.Step("beside", faults.Planned.Task(beside, anywhere())).After("first")
	g.Step("join", faults.Planned.Task(plan(append(split.Children, split.Plan, beside)...), anywhere())).After("split", "beside")
	for b.T.Context().Err() == nil {
		if _, err := flow.Start(b.T.Context(), b.Client, g); err == nil || errors.Is(err, queue.ErrDuplicate) {
			b.ids = append(b.ids, id)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// judge checks, after Finish has found each task ended once, that every flow is
// done and that no task started before those that it follows had finished.
func (b *flowBook) judge() {
	b.T.Helper()
	started, finished := map[int]int{}, map[int]int{}
	for at, e := range b.Ledger.All() {
		if e.What == faults.Started && started[e.Task] == 0 {
			started[e.Task] = at + 1
		} else if e.What == faults.Finished && finished[e.Task] == 0 {
			finished[e.Task] = at + 1
		}
	}
	for _, pair := range b.follows {
		if task, parent := pair[0], pair[1]; finished[parent] == 0 || started[task] < finished[parent] {
			b.T.Fatalf("task %d did not wait for task %d", task, parent)
		}
	}
	done := 0
	for summary, err := range flow.List(b.T.Context(), b.Client, flow.Filter{}) {
		if done++; err != nil || summary.State != flow.Done {
			b.T.Fatalf("a flow is not done: %+v, %v", summary, err)
		}
	}
	if b.T.Logf("%d flows are done", done); done != len(b.ids) || done == 0 {
		b.T.Errorf("%d were started", len(b.ids))
	}
}

func TestEachStepIsReleasedOnceThroughKills(t *testing.T) {
	t.Parallel()
	b, random := &flowBook{Scene: faults.New(t)}, rand.New(rand.NewPCG(1, 1))
	for range faults.Size(3, 60) {
		for range 10 {
			b.add(random, random.IntN(8))
		}
		b.add(random, faults.Size(100, 1500))
		ended := b.Ledger.Count(faults.Finished)
		victims := []*faults.Process{b.Spawn(flowWorker), b.Spawn(flowWorker)}
		b.Reach(faults.Finished, ended+1+random.IntN(80))
		for _, p := range victims {
			p.Kill()
		}
	}
	b.Start(flowWorker)
	b.Finish()
	b.judge()
}

func TestEachStepIsReleasedOnceThroughLostReplies(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t)
	b, random := &flowBook{Scene: s}, rand.New(rand.NewPCG(1, 2))
	steady := flowWorker
	steady.Lease = 0
	b.Start(steady)
	b.Start(steady)
	proxy.Intercept(cutAFifth)
	for range faults.Size(30, 500) {
		b.add(random, random.IntN(8))
	}
	b.add(random, faults.Size(600, 20_000))
	b.Reach(faults.Finished, faults.Size(600, 20_000))
	proxy.Intercept(nil)
	b.FinishOnce()
	b.judge()
}

// The worker dies with a call on its way, which then lands late or never.
func TestAKillAtAnyPointOfAFanOutNeitherDoublesNorLosesAChild(t *testing.T) {
	t.Parallel()
	const children = 520 // in two queues
	for name, word := range map[string]string{"staging": "fields", "outcome": `"spawn"`, "delivery": "home", "clearing": "through"} {
		for _, lands := range []bool{false, true} {
			if !faults.Full() && lands == (name == "staging" || name == "clearing") {
				continue
			}
			t.Run(fmt.Sprint(name, " lands: ", lands), func(t *testing.T) {
				t.Parallel()
				s, proxy := proxied(t)
				b := &flowBook{Scene: s}
				b.add(rand.New(rand.NewPCG(1, 3)), children)
				caught, deliver := proxy.Hold(func(c redistest.Call) bool { return c.Name() == "evalsha" && c.Mentions(word) })
				victim := b.Start(flowWorker)
				<-caught
				victim.Kill()
				if lands {
					deliverLate(s, deliver)
				}
				b.Start(flowWorker)
				b.Finish()
				b.judge()
			})
		}
	}
}

// lateForItsFlow holds the call that brings a flow's steps or children into the
// second queue, until the flow has been cancelled.
func lateForItsFlow(t *testing.T, children bool) {
	t.Parallel()
	s, proxy := proxied(t)
	direct := rig.New(t, s.Server)
	g := flow.New("late").ID("late")
	g.Step("split", splitting.Task(splitPlan{Children: make([]faults.Plan, 2)}, inFlowQueue(0)))
	if !children {
		g.Step("step", faults.Planned.Task(faults.Plan{}, inFlowQueue(1))).After("split")
	}
	// This flow makes the queues, and has Redis know the scripts.
	warm := flow.New("warm")
	warm.Step("a", faults.Planned.Task(faults.Plan{}, inFlowQueue(0))).Then("b", faults.Planned.Task(faults.Plan{}, inFlowQueue(1)))
	f, err := flow.Start(t.Context(), direct.Client, warm)
	must(t, err)
	must(t, f.Cancel(t.Context()))

	caught, deliver := proxy.Hold(func(c redistest.Call) bool { return argument(c, "home") != "" && c.Mentions("{second}") })
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var starter sync.WaitGroup
	starter.Go(func() { _, _ = flow.Start(ctx, s.Client, g) })
	if children {
		victim := s.Start(faults.Worker{Queues: flowQueues[:1], Program: runsFlows})
		await(t, caught)
		victim.Kill()
	}
	await(t, caught)
	giveUp()

	f, err = flow.Find(t.Context(), direct.Client, "late")
	must(t, err)
	must(t, f.Cancel(t.Context()))
	receipts := func() int { return len(s.Server.Client().Keys(t.Context(), "*{second}:receipt:*").Val()) }
	before := receipts()
	deliver()
	redistest.Eventually(t, "the late call lands", func() bool { return receipts() > before })
	starter.Wait()
	if got := direct.Count("second"); got.Live() > 0 {
		t.Errorf("the cancelled flow has live tasks: %+v", got)
	}
}
