package worker

import (
	"testing"

	"github.com/reboundq/rebound/internal/store"
)

func TestWorkersOfOneProcessTryOneSuspectAtATime(t *testing.T) { // the turn is the process's
	first, second := &pool{}, &pool{}
	for _, p := range []*pool{first, second} {
		p.suspects = []*task{{Record: new(store.Record), feed: &feed{}}}
		p.chooseTrial()
	}
	if first.trial == nil || second.trial != nil {
		t.Errorf("on trial: %t and %t, want only the first", first.trial != nil, second.trial != nil)
	}
	first.dropTrial()
	if second.chooseTrial(); second.trial == nil {
		t.Error("the turn did not pass on")
	}
	second.dropTrial()
}
