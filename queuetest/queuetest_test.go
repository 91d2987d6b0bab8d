package queuetest_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/queuetest"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	ping = queue.NewKind[int]("ping", queue.In("left"))
	pong = queue.NewKind[int]("pong", queue.In("right"))
)

func enqueue(t *testing.T, q *queuetest.Queue, tasks ...queue.Task) {
	t.Helper()
	if _, err := q.EnqueueAll(t.Context(), tasks); err != nil {
		t.Fatal(err)
	}
}

func handlePing(run func(*worker.Job[int]) error) func(*worker.Worker) {
	return func(w *worker.Worker) {
		worker.Handle(w, ping, func(_ context.Context, job *worker.Job[int]) error { return run(job) })
	}
}

var succeed = handlePing(func(*worker.Job[int]) error { return nil })

// failure returns the message with which f fails its test, or "".
func failure(f func(*queuetest.Queue)) (message string) {
	t := new(standIn)
	defer t.finish()
	defer func() { message, _ = recover().(string) }()
	f(queuetest.New(t))
	return ""
}

func TestRunFollowsWorkFromQueueToQueue(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	enqueue(t, q, ping.Task(0))
	pass := func(to queue.Kind[int]) func(context.Context, *worker.Job[int]) error {
		return func(ctx context.Context, job *worker.Job[int]) (err error) {
			if job.Payload < 9 {
				_, err = q.Enqueue(ctx, to.Task(job.Payload+1, queue.Delay(time.Duration(job.Payload%3)*time.Hour)))
			}
			return err
		}
	}
	result := q.Run(func(w *worker.Worker) {
		worker.Handle(w, ping, pass(pong))
		worker.Handle(w, pong, pass(ping))
	})
	if len(result.Succeeded) != 10 || result.Left != 0 || result.Elapsed.Truncate(time.Hour) != 9*time.Hour {
		t.Errorf("got %+v, want 10 successes in 9 hours", result)
	}
	q.RequireEnqueued(pong, 9, 7, 5, 3, 1)
}

func TestRunForRunsJustWhatFallsDue(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 5 {
		hours, until := random.Perm(100)[:4], random.IntN(100)
		q, due := queuetest.New(t), 0
		for _, h := range hours {
			enqueue(t, q, ping.Task(h, queue.Delay(time.Duration(h)*time.Hour)))
			if h <= until {
				due++
			}
		}
		d := time.Duration(until)*time.Hour + 30*time.Minute
		if first := q.RunFor(d, succeed); len(first.Succeeded) != due || first.Left != len(hours)-due || first.Elapsed.Round(time.Minute*10) != d {
			t.Errorf("delays %v for %s: got %+v", hours, d, first)
		}
		if rest := q.Run(succeed); len(rest.Succeeded) != len(hours)-due || rest.Left != 0 {
			t.Errorf("delays %v after %s: got %+v", hours, d, rest)
		}
	}
}

func TestSkippedTimeCountsTowardMaxElapsed(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	enqueue(t, q, ping.Task(0, queue.Retry(retry.Policy{MaxElapsed: 60 * time.Hour})))
	attempts := 0
	result := q.Run(handlePing(func(*worker.Job[int]) error {
		attempts++
		return retry.Snooze(24 * time.Hour)
	}))
	if attempts != 3 || len(result.Dead) != 1 || result.Dead[0].Reason != queue.Elapsed {
		t.Errorf("got %d attempts and %+v", attempts, result)
	}
}

func TestTheClockWaitsForARunningHandler(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	enqueue(t, q, ping.Task(0, queue.Timeout(50*time.Millisecond), queue.MaxRetries(0)), ping.Task(1, queue.Delay(time.Hour)))
	result := q.Run(func(w *worker.Worker) {
		worker.Handle(w, ping, func(ctx context.Context, job *worker.Job[int]) error {
			if job.Payload == 1 {
				return retry.Permanent(errors.New("second"))
			}
			<-ctx.Done()
			return ctx.Err()
		})
	})
	if len(result.Dead) != 2 || !errors.Is(result.Dead[0].Err, context.DeadlineExceeded) {
		t.Errorf("got %+v, want the timeout first", result)
	}
}

func TestAQueueThatIsNotServedKeepsItsTasks(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	enqueue(t, q, ping.Task(1), pong.Task(2))
	if result := q.Run(succeed); len(result.Succeeded) != 1 || result.Left != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestAPausedQueueEndsARunAndKeepsItsTasks(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	enqueue(t, q, ping.Task(1), ping.Task(2, queue.Delay(time.Hour)))
	if err := q.Pause(t.Context(), "left"); err != nil {
		t.Fatal(err)
	}
	if result := q.Run(succeed); len(result.Succeeded) != 0 || result.Left != 2 {
		t.Errorf("got %+v", result)
	}
}

func TestATaskThatDiedAfterASkipCanBeReplayed(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	enqueue(t, q, ping.Task(1, queue.Delay(time.Hour)))
	q.Run(handlePing(func(*worker.Job[int]) error { return retry.Permanent(errors.New("refused")) }))
	if _, err := dlq.New(q.Client).Replay(t.Context(), queue.Filter{All: true}, dlq.ReplayOptions{}); err != nil {
		t.Fatal(err)
	}
	if result := q.Run(succeed); len(result.Succeeded) != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestRunCarriesAFlowOverQueuesAndStopsForAPerson(t *testing.T) {
	t.Parallel()
	q, g := queuetest.New(t), flow.New("order")
	g.Step("a", ping.Task(1)).Then("b", pong.Task(2, queue.Delay(time.Hour)))
	g.Approval("ok", 0).After("b").Then("c", ping.Task(3))
	f, err := flow.Start(t.Context(), q.Client, g)
	if err != nil {
		t.Fatal(err)
	}
	register := func(w *worker.Worker) {
		succeed(w)
		worker.Handle(w, pong, func(context.Context, *worker.Job[int]) error { return nil })
	}
	if result := q.Run(register); len(result.Succeeded) != 2 {
		t.Fatalf("before the approval: %+v", result)
	}
	if err := f.Approve(t.Context(), "ok", nil); err != nil {
		t.Fatal(err)
	}
	if result := q.Run(register); len(result.Succeeded) != 1 || result.Left != 0 {
		t.Errorf("after the approval: %+v", result)
	}
}

func TestOnlyStoredTasksCountAsEnqueued(t *testing.T) {
	t.Parallel()
	q := queuetest.New(t)
	_, err := q.EnqueueAll(t.Context(), []queue.Task{ping.Task(1, queue.ID("a")), ping.Task(2, queue.ID("a")), ping.Task(3), pong.Task(4)})
	if got := q.Enqueued(ping); !errors.Is(err, queue.ErrDuplicate) || !slices.Equal(got, []int{1, 3}) {
		t.Errorf("got %v and %v", got, err)
	}
	if _, err := q.Lookup(t.Context(), "", q.Tasks()[1].ID()); err != nil {
		t.Errorf("a recorded task has no id to look up: %v", err)
	}
}

func TestMistakesFailTheTestAndSayWhy(t *testing.T) {
	t.Parallel()
	for want, mistake := range map[string]func(*queuetest.Queue){
		"got 1: 1\nwant 1: 2": func(q *queuetest.Queue) {
			enqueue(t, q, ping.Task(1))
			q.RequireEnqueued(ping, 2)
		},
		"got 2: 1 1\nwant 1: 1": func(q *queuetest.Queue) {
			enqueue(t, q, ping.Task(1), ping.Task(1))
			q.RequireEnqueued(ping, 1)
		},
		"no handlers": func(q *queuetest.Queue) { q.Run(func(*worker.Worker) {}) },
		"use RunFor": func(q *queuetest.Queue) {
			q.Timeout = 100 * time.Millisecond
			enqueue(t, q, ping.Task(1))
			q.Run(handlePing(func(*worker.Job[int]) error { return retry.Snooze(time.Hour) }))
		},
	} {
		if got := failure(mistake); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
