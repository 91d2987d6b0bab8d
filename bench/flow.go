package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

var joinTarget = target{must: 3, system: asynq, scenario: "drain"}

var _ = register(&scenario{
	name: "join", group: "flows", rank: 10,
	title: "a join over 100,000 children", unit: tasksPerSecond,
	tasks: sizes{rebound: 100_000}, target: joinTarget,
	run: joinOver(100_000),
}, &scenario{
	name: "join-1k", group: "flows", rank: 10,
	title: "joins over 1,000 children, one after another", unit: tasksPerSecond,
	tasks: sizes{rebound: 100_000}, target: joinTarget,
	run: joinOver(1000),
}, &scenario{
	name: "step", group: "flows", rank: 20,
	title: "a step follows its parent on an idle worker, p99", unit: milliseconds,
	tasks: sizes{rebound: 400}, target: target{must: 3},
	run: stepLatency,
}, &scenario{
	name: "step-across", group: "flows", rank: 20,
	title: "a step follows its parent in another queue, p99", unit: milliseconds,
	tasks: sizes{rebound: 400}, target: target{must: 3},
	setup: setup{Queues: 2},
	run:   stepLatency,
})

// span is the tasks from First up to, but without, End.
type span struct{ First, End int }

// joinOver times flows from their start to their end: a step adds width children,
// each returns its number, and a join reads and checks all the results.
func joinOver(width int) func(*trial) error {
	return func(t *trial) error {
		r := t.rebound()
		in := queue.In(t.setup.queues()[0])
		split, child, join := queue.NewKind[span]("split", in), queue.NewKind[payload]("child", in), queue.NewKind[span]("join", in)
		r.onWorker = func(_ context.Context, w *worker.Worker) error {
			worker.Handle(w, split, func(ctx context.Context, job *worker.Job[span]) error {
				tasks := make([]queue.Task, 0, job.Payload.End-job.Payload.First)
				for seq := job.Payload.First; seq < job.Payload.End; seq++ {
					tasks = append(tasks, child.Task(t.setup.payload(seq)))
				}
				return flow.Spawn(ctx, job, tasks...)
			})
			worker.HandleResult(w, child, func(_ context.Context, job *worker.Job[payload]) (int, error) {
				return job.Payload.Seq, t.succeed(job.Payload)
			})
			worker.Handle(w, join, func(ctx context.Context, job *worker.Job[span]) error {
				results, err := flow.Children[int](ctx, job, "split")
				if err = errors.Join(err, job.Payload.check(results)); err != nil {
					t.fail(err)
				}
				return nil
			})
			return nil
		}
		stop := t.startWorker(t.succeed)
		err := t.timed(func() error {
			for first := 0; first < t.n; first += width {
				g, tasks := flow.New("join"), span{first, min(first+width, t.n)}
				g.Step("split", split.Task(tasks)).Then("join", join.Task(tasks))
				if err := runFlow(t, g); err != nil {
					return err
				}
			}
			return nil
		})
		return errors.Join(err, stop(), t.ledger.check(1), t.expectHeld(counts{}))
	}
}

func (s span) check(results []int) error {
	for i, seq := range results {
		if seq != s.First+i {
			return fmt.Errorf("the join got %d as result %d of %+v", seq, i, s)
		}
	}
	if len(results) != s.End-s.First {
		return fmt.Errorf("the join got %d results for %+v", len(results), s)
	}
	return nil
}

func runFlow(t *trial, g *flow.Graph) error {
	f, err := flow.Start(t.ctx, t.rebound().Client, g)
	if err == nil {
		_, err = f.Wait(t.ctx)
	}
	return err
}

// stepLatency measures from the return of one handler to the start of the next.
// A parent takes a few milliseconds, so that the worker is idle when it returns.
func stepLatency(t *trial) error {
	r := t.rebound()
	parent := queue.NewKind[int]("parent", queue.In(t.setup.queues()[0]))
	returned, gaps := make([]time.Time, t.n), make([]time.Duration, t.n)
	r.onWorker = func(_ context.Context, w *worker.Worker) error {
		worker.Handle(w, parent, func(_ context.Context, job *worker.Job[int]) error {
			err := t.sleep(3 * time.Millisecond)
			returned[job.Payload] = time.Now()
			return err
		})
		return nil
	}
	stop := t.startWorker(func(p payload) error {
		gaps[p.Seq] = time.Since(returned[p.Seq])
		return t.succeed(p)
	})
	follower := r.kinds[len(r.kinds)-1]
	for seq := range t.n {
		g := flow.New("pair")
		g.Step("parent", parent.Task(seq)).Then("follower", follower.Task(t.setup.payload(seq)))
		if err := runFlow(t, g); err != nil {
			return err
		}
	}
	t.recordP99(gaps)
	return errors.Join(stop(), t.ledger.check(1))
}
