package alert_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/alert"
	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func ExampleAttach() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server, _ := embedded.Start("")
	defer server.Close()
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&message)
		fmt.Println(message.Text)
	}))
	defer chat.Close()
	webhookURL := chat.URL

	q, _ := queue.Open(ctx, server.URL())
	defer q.Close()
	charge := queue.NewKind[int]("charge")
	_, _ = q.Enqueue(ctx, charge.Task(42))
	w, _ := worker.New(q, worker.Config{Logger: zap.NewNop()})
	worker.Handle(w, charge, func(context.Context, *worker.Job[int]) error {
		stop()
		return retry.Permanent(errors.New("card 4242 has expired"))
	})

	slack, err := alert.Webhook(webhookURL, alert.Slack)
	if err != nil {
		log.Fatal(err)
	}
	alerts, err := alert.Attach(w, q, alert.Config{Targets: []alert.Target{slack}})
	if err != nil {
		log.Fatal(err)
	}
	defer alerts.Close()

	_ = w.Run(ctx)
	// Output:
	// Rebound: 1 task went dead in queue default
	// 1 × charge: card * has expired (cause b724c1b9)
	// To see them all, run: dlq summary
}
