package faults

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// MaxRetries is how many retries a [Planned] task has.
const MaxRetries = 3

// Planned is the kind that every worker handles, by doing as its payload says.
var Planned = queue.NewKind[Plan]("planned", queue.MaxRetries(MaxRetries),
	queue.Retry(retry.Policy{Initial: 5 * time.Millisecond, MaxInterval: 50 * time.Millisecond}))

// Plan is what a task does. The zero value succeeds at once.
type Plan struct {
	// N numbers the task in the ledger, from 1. The scene sets it.
	N int
	// Sleep waits, and Burn keeps a core busy, before the outcome.
	Sleep time.Duration `json:",omitzero"`
	Burn  time.Duration `json:",omitzero"`
	// Fails is how many tries fail. With Panic they panic, and with Stall they
	// wait for their timeout.
	Fails int  `json:",omitzero"`
	Panic bool `json:",omitzero"`
	Stall bool `json:",omitzero"`
	// Exit ends the worker's process.
	Exit bool `json:",omitzero"`
	// Padding makes the payload larger.
	Padding string `json:",omitzero"`
}

func (p Plan) dies() bool { return p.Exit || p.Fails > MaxRetries }

// ErrPlanned is the error of a try that was planned to fail.
var ErrPlanned = errors.New("planned failure")

// Run is the handler of [Planned] tasks. A [Program] may call it for other kinds.
func (in *Inside) Run(ctx context.Context, job *worker.Job[Plan]) error {
	plan := job.Payload
	note := func(what What) { in.Note(what, plan.N, job.RetryCount) }
	in.numbers.Store(try{job.ID, job.RetryCount}, plan.N)
	in.ledger.Add(Entry{What: Started, Task: plan.N, Worker: in.Number, Retry: job.RetryCount, Crashes: sealed.Open(job.Attempt).Crashes})

	// A worker can lose its lease between taking a task and calling its handler, and
	// then the ledger has the start after the loss. A shutdown may be the first cause.
	if cause := context.Cause(ctx); errors.Is(cause, worker.ErrLeaseLost) || errors.Is(cause, worker.ErrShutdown) {
		note(Cancelled)
		return ctx.Err()
	}
	if err := in.wait(ctx, plan); err != nil {
		note(Cancelled)
		return err
	}
	switch {
	case plan.Exit:
		in.Note(Killed, 0, 0)
		os.Exit(exitPlanned)
	case job.RetryCount >= plan.Fails:
		note(Finished)
		return nil
	case plan.Panic:
		panic(ErrPlanned)
	case plan.Stall:
		<-ctx.Done()
		return ctx.Err()
	}
	return ErrPlanned
}

func (in *Inside) wait(ctx context.Context, plan Plan) error {
	for start := time.Now(); time.Since(start) < plan.Burn; {
		continue
	}
	if in.Hang {
		select {
		case <-in.released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if plan.Sleep > 0 {
		select {
		case <-time.After(plan.Sleep):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
