package main

import (
	"testing"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

func TestASmallOrderShipsAndARejectedLargeOneIsRefunded(t *testing.T) {
	url := redistest.Real(t).URL()
	t.Setenv("REBOUND_REDIS_URL", url)
	q, err := queue.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	ended := make(chan error, 1)
	go func() { ended <- run(t.Context()) }()

	var large *flow.Flow
	redistest.Eventually(t, "the large order asks", func() bool {
		for summary, err := range flow.List(t.Context(), q, flow.Filter{State: flow.Asking}) {
			if err != nil {
				t.Fatal(err)
			}
			large, _ = flow.Find(t.Context(), q, summary.ID)
		}
		return large != nil
	})
	if err := large.Reject(t.Context(), "manager", nil); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	if info, err := large.Show(t.Context()); err != nil || info.Steps[3].State != flow.StepSkipped || info.Steps[4].State != flow.StepDone {
		t.Errorf("got %+v and %v", info, err)
	}
}
