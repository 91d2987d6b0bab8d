// Command order runs two orders as flows: each is reserved and charged in
// parallel, approved by a person above a sum, and shipped.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

const approveAbove = 500_00 // cents

type order struct {
	Item  string
	Cents int
}

type receipt struct {
	Payment string
	Cents   int
}

// Branch is what the graph's condition compares.
func (r receipt) Branch() string {
	if r.Cents > approveAbove {
		return "large"
	}
	return "small"
}

var (
	reserve = queue.NewKind[order]("order.reserve")
	charge  = queue.NewKind[order]("order.charge", queue.In("payments"))
	ship    = queue.NewKind[order]("order.ship")
	refund  = queue.NewKind[order]("order.refund", queue.In("payments"))
)

func plan(o order) *flow.Graph {
	g := flow.New("order")
	g.Step("reserve", reserve.Task(o))
	g.Step("charge", charge.Task(o))
	g.Approval("manager", 24*time.Hour).If("charge", "large")
	g.Step("ship", ship.Task(o)).After("reserve", "charge", "manager")
	g.Step("refund", refund.Task(o)).IfRejected("manager")
	return g
}

func handle(w *worker.Worker) {
	worker.HandleResult(w, reserve, func(context.Context, *worker.Job[order]) (string, error) {
		return "shelf 4", nil
	})
	worker.HandleResult(w, charge, func(_ context.Context, job *worker.Job[order]) (receipt, error) {
		return receipt{Payment: job.IdempotencyKey, Cents: job.Payload.Cents}, nil
	})
	worker.Handle(w, ship, func(ctx context.Context, job *worker.Job[order]) error {
		shelf, err := flow.Result[string](ctx, job, "reserve")
		if err == nil {
			fmt.Println("shipping the", job.Payload.Item, "from", shelf)
		}
		return err
	})
	worker.Handle(w, refund, func(ctx context.Context, job *worker.Job[order]) error {
		paid, err := flow.Result[receipt](ctx, job, "charge")
		if err == nil {
			fmt.Println("refunding payment", paid.Payment)
		}
		return err
	})
}

func run(ctx context.Context) error {
	q, err := queue.Open(ctx, cmp.Or(os.Getenv("REBOUND_REDIS_URL"), "redis://localhost:6379"))
	if err != nil {
		return err
	}
	defer q.Close()
	w, err := worker.New(q, worker.Config{})
	if err != nil {
		return err
	}
	handle(w)

	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	working.Go(func() { stop(w.Run(ctx)) })

	for _, o := range []order{{"lamp", 40_00}, {"piano", 9000_00}} {
		f, err := flow.Start(ctx, q, plan(o))
		if err != nil {
			return err
		}
		if o.Cents > approveAbove {
			fmt.Printf("the %s needs an answer: rebound flow approve %s manager (or reject)\n", o.Item, f.ID)
		}
		if _, err := f.Wait(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}
