package queue_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/reboundq/rebound/queue"
)

func TestStatsAndLimitsReadBackFromTheirJSON(t *testing.T) {
	t.Parallel()
	want := queue.Stats{Queue: "mail", Ready: 3, OldestReady: 1500 * time.Millisecond, Limits: queue.Limits{Rate: 5, Per: time.Minute}}
	text, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got queue.Stats
	if err := json.Unmarshal(text, &got); err != nil || got != want {
		t.Errorf("%s gave %+v, %v", text, got, err)
	}
}
