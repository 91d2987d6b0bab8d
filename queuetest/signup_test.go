package queuetest_test

import (
	"context"
	"errors"
	"log"
	"testing"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/queuetest"
	"github.com/reboundq/rebound/worker"
)

// This file is a small application and its tests, as the manual shows them.

type Email struct{ To string }

var SendEmail = queue.NewKind[Email]("email.send")

func signUp(ctx context.Context, q *queue.Client, address string) {
	if _, err := q.Enqueue(ctx, SendEmail.Task(Email{To: address})); err != nil {
		log.Print(err)
	}
}

func TestSignUpSendsAWelcome(t *testing.T) {
	q := queuetest.New(t)
	signUp(t.Context(), q.Client, "ada@example.com")
	q.RequireEnqueued(SendEmail, Email{To: "ada@example.com"})
}

func TestEmailOutlastsAnOutage(t *testing.T) {
	q := queuetest.New(t)
	signUp(t.Context(), q.Client, "ada@example.com")

	result := q.Run(func(w *worker.Worker) {
		worker.Handle(w, SendEmail, func(_ context.Context, job *worker.Job[Email]) error {
			if job.RetryCount < 10 {
				return errors.New("the mail server is down")
			}
			return nil
		})
	})
	if len(result.Retried) != 10 || len(result.Succeeded) != 1 {
		t.Fatalf("got %+v", result)
	}
}
