package dlq_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/queue"
)

const incident = `
{"id":"a","queue":"mail","kind":"send","payload":{"region":"eu"},"error":"dial tcp 10.0.0.7:25: i/o timeout"}
{"id":"b","queue":"mail","kind":"send","payload":{"region":"eu"},"error":"dial tcp 10.0.0.9:25: i/o timeout"}
{"id":"c","queue":"mail","kind":"send","payload":{"region":"us"},"error":"no mailbox ada@example.com"}`

// From the commonest cause to a mend and a paced replay.
func Example() {
	ctx := context.Background()
	server, _ := embedded.Start("")
	defer server.Close()
	q, _ := queue.Open(ctx, server.URL())
	defer q.Close()
	_, _ = dlq.New(q).Import(ctx, strings.NewReader(incident))

	dead := dlq.New(q)
	groups, err := dead.Summary(ctx, queue.Filter{Queues: []string{"mail"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, g := range groups {
		fmt.Println(g.Count, g.Error)
	}

	timeouts := queue.Filter{Causes: []string{groups[0].Cause}, Where: []string{"region=eu"}}
	if _, err := dead.Edit(ctx, timeouts, dlq.Edit{Patch: []byte(`{"relay":"backup"}`)}, dlq.Options{}); err != nil {
		log.Fatal(err)
	}
	result, err := dead.Replay(ctx, timeouts, dlq.ReplayOptions{Rate: 100})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("replayed", result.Done)
	// Output:
	// 2 dial tcp *: i/o timeout
	// 1 no mailbox *
	// replayed 2
}
