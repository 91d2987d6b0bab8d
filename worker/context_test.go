package worker

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestACancelReachesOnlyItsOwnTaskOfThoseThatARunnerRuns(t *testing.T) {
	t.Parallel()
	var (
		s                       *scope
		before, cancelled, next taskContext
	)
	open := func(c *taskContext) {
		s = s.renewed(t.Context())
		c.open(s, time.Now(), time.Hour)
	}
	open(&before)
	_ = before.cancel(context.Canceled)
	open(&cancelled)
	child, stop := context.WithCancel(&cancelled)
	defer stop()
	_ = cancelled.cancel(ErrCancelled)
	open(&next)

	for ctx, want := range map[context.Context]error{&before: context.Canceled, &cancelled: ErrCancelled, child: ErrCancelled, &next: nil} {
		if got := context.Cause(ctx); !errors.Is(got, want) {
			t.Errorf("the cause is %v, want %v", got, want)
		}
	}
}
