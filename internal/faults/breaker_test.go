package faults_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// The ledger's entries for a call to the service while it is down, and for a
// breaker that begins a cooldown, with the round as its Retry.
const serviceRefused, breakerOpened faults.What = "refused-call", "cooldown"

var (
	// Without the breaker, the outage would exhaust these at once.
	guarded = queue.NewKind[faults.Plan]("guarded", queue.MaxRetries(3), queue.Retry(retry.Policy{Initial: 5 * time.Millisecond}))

	guardedWorker = faults.Worker{Lease: faults.ShortLease, Program: faults.NewProgram("breaker", func(in *faults.Inside) {
		in.Then(func(w *worker.Worker) {
			worker.Handle(w, guarded, func(ctx context.Context, job *worker.Job[faults.Plan]) error {
				if _, err := os.Stat(serviceFile(in.Worker)); err != nil {
					in.Note(serviceRefused, 0, 0)
					return err
				}
				return in.Run(ctx, job)
			}, worker.Breaker(worker.BreakerConfig{Cooldown: 50 * time.Millisecond, MaxCooldown: 200 * time.Millisecond, Ramp: 200 * time.Millisecond}))
			w.Observe(func(e worker.Event) {
				if e.Type == worker.BreakerOpened {
					in.Note(breakerOpened, 0, e.Attempt)
				}
			})
		})
	})}
)

// serviceFile exists once the service is up.
func serviceFile(w faults.Worker) string { return w.LedgerPath + ".up" }

func bringServiceUp(t *testing.T, p *faults.Process) {
	t.Helper()
	if err := os.WriteFile(serviceFile(p.Worker), nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

// addGuarded enqueues n tasks and waits until probes have failed twice.
func addGuarded(s *faults.Scene, n int, opts ...queue.Option) {
	s.T.Helper()
	tasks := make([]queue.Task, n)
	for i := range tasks {
		tasks[i] = guarded.Task(s.Number(faults.Plan{}), opts...)
	}
	s.Put(tasks...)
	s.Reach(breakerOpened, 3)
}

// expectSpared checks that only the threshold, and what two workers were running,
// used retries.
func expectSpared(s *faults.Scene) {
	s.T.Helper()
	if retried, most := s.Count(queue.DefaultQueue).Totals.Retried, int64(2*(10+worker.DefaultConcurrency)); retried > most {
		s.T.Errorf("%d retries were used, in %d calls; want at most %d", retried, s.Ledger.Count(serviceRefused), most)
	}
}

func TestABreakerOutlivesTheWorkerThatOpenedItAndTheOneThatProbes(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	first := s.Start(guardedWorker)
	addGuarded(s, faults.Size(1000, 20_000))
	first.Kill()

	bringServiceUp(t, first)
	hanging := guardedWorker
	hanging.Hang = true
	prober := s.Start(hanging)
	prober.Await(faults.Started, 3)
	redistest.Eventually(t, "only the probes run", func() bool {
		stats := s.Count(queue.DefaultQueue)
		return stats.Running == 3 && stats.Waiting == stats.Live()-3
	})
	prober.Kill()
	if started := prober.Count(faults.Started); started != 3 {
		t.Errorf("%d tasks started, want the 3 probes", started)
	}

	s.Start(guardedWorker)
	s.Finish()
	expectSpared(s)
}

func TestABreakerHoldsOnAClusterWhileItsSlotMoves(t *testing.T) {
	t.Parallel()
	cluster := redistest.NewCluster(t)
	s := faults.At(t, cluster.URL(), "")
	s.Start(guardedWorker)
	p := s.Start(guardedWorker)
	addGuarded(s, faults.Size(1000, 20_000), queue.Key("acme"))
	cluster.MoveSlot(queue.DefaultPrefix+":{"+queue.DefaultQueue+"}:meta", func() {})
	s.Reach(breakerOpened, s.Ledger.Count(breakerOpened)+1)
	bringServiceUp(t, p)
	s.Finish()
	expectSpared(s)
}
