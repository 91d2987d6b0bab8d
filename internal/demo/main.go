// Command demo runs the life of a task on the embedded server, for "make demo":
// tasks succeed, retry with backoff, go dead, are listed, replayed and succeed.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var sendEmail = queue.NewKind[string]("email.send",
	queue.MaxRetries(3), queue.Retry(retry.Policy{Initial: 200 * time.Millisecond}))

// A mailServer treats each recipient differently until it is mended.
type mailServer struct{ mended atomic.Bool }

func (m *mailServer) send(_ context.Context, job *worker.Job[string]) error {
	switch {
	case m.mended.Load():
		return nil
	case job.Payload == "flaky" && job.RetryCount < 2:
		return errors.New("connection reset")
	case job.Payload == "down":
		return errors.New("service unavailable")
	case job.Payload == "refused":
		return retry.Permanent(errors.New("sender is not allowed"))
	}
	return nil
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	server, err := embedded.Start("")
	if err != nil {
		return err
	}
	defer server.Close()
	q, err := queue.Open(ctx, server.URL())
	if err != nil {
		return err
	}
	defer q.Close()

	w, err := worker.New(q, worker.Config{Logger: zap.NewNop()}) // the events are printed instead
	if err != nil {
		return err
	}
	d := &demo{queue: q, events: make(chan worker.Event, 100), began: time.Now()}
	worker.Handle(w, sendEmail, d.mail.send)
	w.Observe(func(e worker.Event) { d.events <- e })
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx) }()
	err = d.play(ctx)
	stop()
	return errors.Join(err, <-stopped)
}

type demo struct {
	queue  *queue.Client
	mail   mailServer
	events chan worker.Event
	began  time.Time
}

func (d *demo) play(ctx context.Context) error {
	recipients := []string{"healthy", "flaky", "down", "refused"}
	fmt.Printf("Enqueue %d emails. Each may be retried 3 times, after about 200, 400 and 800 ms.\n", len(recipients))
	for _, name := range recipients {
		if _, err := d.queue.Enqueue(ctx, sendEmail.Task(name, queue.ID(name))); err != nil {
			return err
		}
	}
	if err := d.watch(ctx, len(recipients)); err != nil {
		return err
	}

	fmt.Println("\nList the dead-letter queue.")
	dead, emails := dlq.New(d.queue), queue.Filter{Kinds: []string{sendEmail.Name()}}
	for task, err := range dead.Tasks(ctx, emails) {
		if err != nil {
			return err
		}
		fmt.Printf("  %-8s %-10s attempts: %d  %s\n", task.ID, task.Reason, len(task.Attempts), task.Error)
	}

	fmt.Println("\nMend the mail server, and replay.")
	d.mail.mended.Store(true)
	replayed, err := dead.Replay(ctx, emails, dlq.ReplayOptions{})
	if err != nil {
		return err
	}
	if err := d.watch(ctx, replayed.Done); err != nil {
		return err
	}

	stats, err := d.queue.Stats(ctx, queue.DefaultQueue)
	if err != nil {
		return err
	}
	s := stats[0]
	fmt.Printf("\n%d succeeded, %d still live, %d dead.\n", s.Totals.Succeeded, s.Live(), s.Dead)
	return nil
}

// watch prints outcomes until the given number of tasks have ended.
func (d *demo) watch(ctx context.Context, tasks int) error {
	for tasks > 0 {
		var e worker.Event
		select {
		case e = <-d.events:
		case <-ctx.Done():
			return fmt.Errorf("%d tasks have not ended: %w", tasks, ctx.Err())
		}
		var outcome string
		switch e.Type {
		case worker.RetryScheduled:
			outcome = fmt.Sprintf("failed: %v; retry in %s", e.Err, e.Delay.Round(time.Millisecond))
		case worker.Dead:
			outcome = fmt.Sprintf("failed: %v; dead (%s)", e.Err, e.Reason)
			tasks--
		case worker.Succeeded:
			outcome = "succeeded"
			tasks--
		default:
			continue
		}
		fmt.Printf("  %5.2fs  %-8s attempt %d %s\n", time.Since(d.began).Seconds(), e.ID, e.Attempt, outcome)
	}
	return nil
}
