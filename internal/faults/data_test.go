package faults_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/faults"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// padding makes a payload large enough to be stored apart from its record.
var padding = strings.Repeat("x", 2000)

func TestAMissingOrGarbledRecordIsReportedOnceAndStopsNothing(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	ids := s.Add(100, faults.Plan{Padding: padding})
	missing, garbled, hollow := ids[0], ids[1], ids[2]
	s.Server.Do("hdel", "rebound:{default}:tasks", missing)
	s.Server.Do("hset", "rebound:{default}:tasks", garbled, "\xdf\xff\xff\xff\xff")
	s.Server.Do("hdel", "rebound:{default}:payloads", hollow)
	for n := range 3 {
		s.Excuse(n + 1)
	}
	if page, err := s.TaskPage(t.Context(), queue.Ready, queue.Filter{}, "", 200); err != nil || len(page.Tasks) != 99 {
		t.Errorf("%d tasks are listed: %v", len(page.Tasks), err)
	}
	if problems := strings.Join(s.Broken(), "\n"); !strings.Contains(problems, missing) || !strings.Contains(problems, garbled) {
		t.Errorf("the doctor finds only: %s", problems)
	}

	p := s.Start(faults.Worker{})
	s.FinishOnce()
	for _, id := range ids[:3] {
		if n := strings.Count(p.Log(), id); n != 1 {
			t.Errorf("task %s is in the log %d times", id, n)
		}
	}
	page, err := dlq.New(s.Client).TaskPage(t.Context(), queue.Filter{Reasons: []queue.Reason{queue.Undecodable}}, "", 10)
	if err != nil || len(page.Tasks) != 2 {
		t.Errorf("%d tasks are dead as undecodable: %v", len(page.Tasks), err)
	}
}

func TestDelaysAndLeasesHoldUnderSkewedClocks(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{10 * time.Minute, -10 * time.Minute} {
		t.Run(skew.String(), func(t *testing.T) {
			t.Parallel()
			const delay, lease = time.Second, 2 * time.Second
			proxy := redistest.NewProxy(t, redistest.Real(t))
			proxy.Skew(skew)
			s := faults.At(t, proxy.URL(), "")
			if off := time.Until(s.Now()) - skew; off.Abs() > time.Minute {
				t.Fatalf("Redis's clock is %s from where the scenario wants it", off)
			}
			s.Start(faults.Worker{Lease: lease})
			s.Start(faults.Worker{Lease: lease})

			began := time.Now()
			s.Add(1, faults.Plan{}, queue.Delay(delay))
			s.Add(1, faults.Plan{}, queue.At(began.Add(skew+delay)))
			s.Add(1, faults.Plan{Fails: 1}, queue.Retry(retry.Policy{
				Initial: delay, MaxInterval: delay, Jitter: retry.None, MaxElapsed: 5 * time.Minute,
			}))
			s.Add(1, faults.Plan{Sleep: 2 * lease})
			s.FinishOnce()
			for _, e := range s.Ledger.Of(faults.Finished) {
				if after := e.At.Sub(began); after < delay {
					t.Errorf("task %d ran after %s", e.Task, after)
				}
			}
		})
	}
}

func TestEveryDelayStaysInBoundsThrough1100FailuresAndExtremePolicies(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t))
	kind := queue.NewKind[int]("fails", queue.MaxRetries(1099))
	w := r.Worker(worker.Config{})
	worker.Handle(w, kind, func(context.Context, *worker.Job[int]) error { return faults.ErrPlanned })
	var events rig.Log[worker.Event]
	w.Observe(func(e worker.Event) {
		if e.Type == worker.RetryScheduled {
			events.Add(e)
		}
	})
	r.Start(w)

	const ceiling = 2 * time.Millisecond
	ids := r.Put(
		kind.Task(0, queue.Retry(retry.Policy{Initial: time.Millisecond, Factor: 2, MaxInterval: ceiling})),
		kind.Task(1, queue.Retry(retry.Policy{Initial: 1, Factor: math.MaxFloat64, MaxInterval: ceiling, Jitter: 1})),
		kind.Task(2, queue.Retry(retry.Policy{Initial: math.MaxInt64, Factor: math.MaxFloat64, MaxInterval: math.MaxInt64})),
	)
	for _, id := range ids[:2] {
		if info := r.Await(id, queue.Dead); info.RetryCount != 1099 || len(info.Attempts) != 21 {
			t.Errorf("dead after %d retries, with %d attempts kept", info.RetryCount, len(info.Attempts))
		}
	}
	for _, e := range events.Await(t, 2*1099+1) {
		if e.ID != ids[2] && (e.Delay < time.Millisecond || e.Delay > ceiling) {
			t.Fatalf("attempt %d has a delay of %s", e.Attempt, e.Delay)
		}
	}
	if due := r.Await(ids[2], queue.Retrying).DueAt; due.Year() < time.Now().Year()+200 {
		t.Errorf("the longest delay ends at %s", due)
	}
}

var (
	// noisy fails with its payload, repeated, as the error.
	noisy        = queue.NewKind[[]byte]("noisy", queue.MaxRetries(25), rig.Quick)
	failsNoisily = faults.NewProgram("fails noisily", func(in *faults.Inside) {
		in.Then(func(w *worker.Worker) {
			worker.Handle(w, noisy, func(_ context.Context, job *worker.Job[[]byte]) error {
				if job.RetryCount == 0 || job.RetryCount == job.MaxRetries {
					return errors.New(strings.Repeat(string(job.Payload), 10<<20/len(job.Payload)))
				}
				panic(strings.Repeat(string(job.Payload), 2000))
			})
		})
	})
)

func TestHugeOrInvalidErrorTextIsStoredCleanedAndCut(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	s.Others = true
	s.Start(faults.Worker{Program: failsNoisily})
	for _, id := range s.Put(noisy.Task([]byte("bad \xff\xc0\x00")), noisy.Task([]byte("é€😀"))) {
		info := s.Await(id, queue.Dead)
		if len(info.Attempts) != 21 || info.Attempts[0].Number != 1 || info.Attempts[20].Number != 26 {
			t.Errorf("the history has %d attempts", len(info.Attempts))
		}
		for _, a := range info.Attempts {
			if !utf8.ValidString(a.Error) || len(a.Error) > 4<<10 || len(a.Error) < 4000 {
				t.Errorf("attempt %d has %d bytes of error: %.40q", a.Number, len(a.Error), a.Error)
			}
		}
	}
	s.FinishOnce()
}

func TestALightQueueGetsItsTenthOfTheStarts(t *testing.T) {
	t.Parallel()
	const each = 2000
	s := faults.New(t)
	s.Add(each, faults.Plan{Sleep: time.Millisecond}, queue.In("light"))
	s.Add(each, faults.Plan{Sleep: time.Millisecond}, queue.In("heavy"))
	s.Start(faults.Worker{Queues: []worker.Queue{{Name: "heavy", Weight: 9}, {Name: "light", Weight: 1}}})
	s.FinishOnce()
	// Until the heavy queue runs low, both are full.
	starts := s.Ledger.Of(faults.Started)[:each]
	if light := len(slices.DeleteFunc(starts, func(e faults.Entry) bool { return e.Task > each })); light < each/20 || light > each/5 {
		t.Errorf("the light queue had %d of the first %d starts", light, each)
	}
}

func TestUrgentWorkStartsWhileSlowTasksFloodACappedQueue(t *testing.T) {
	t.Parallel()
	s := faults.New(t)
	s.Add(1000, faults.Plan{}, queue.In("slow"))
	p := s.Start(faults.Worker{Hang: true, Concurrency: 10, Queues: []worker.Queue{{Name: "slow", Weight: 9, Slots: 7}, {Name: "urgent"}}})
	p.Await(faults.Started, 7)
	s.Add(3, faults.Plan{}, queue.In("urgent"))
	p.Await(faults.Started, 10)
	if slow, urgent := s.Count("slow").Running, s.Count("urgent").Running; slow != 7 || urgent != 3 {
		t.Errorf("%d slow and %d urgent tasks run", slow, urgent)
	}
	p.Release()
	s.FinishOnce()
}
