package dlq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// ErrCanary ends a replay whose first tasks did not all succeed in time. The
// tasks after them are still dead. Its own are not taken back: one that failed
// stays live until it succeeds or has used its fresh retries.
var ErrCanary = errors.New("the canary did not succeed")

const (
	defaultCanaryTimeout = 5 * time.Minute
	canaryPoll           = 50 * time.Millisecond
)

// canary is the first tasks of a replay, on which the rest depend.
type canary struct {
	// want is how many to send, and 0 once they have succeeded.
	want    int
	timeout time.Duration
	sent    int
	pending map[*store.Queue][]probe
	// cancels is each queue's total from before its first probe. A probe that is
	// gone has succeeded only if this still stands.
	cancels map[*store.Queue]int64
}

// probe is a replayed task, and the death that it was replayed from.
type probe struct {
	ref     string
	replays int
}

func (c *canary) full() bool { return c.want > 0 && c.sent >= c.want }

// room is how many of n more tasks may go before the canary is watched.
func (c *canary) room(n int) int {
	if c.want == 0 {
		return n
	}
	return min(n, c.want-c.sent)
}

// expect comes before tasks are replayed into q.
func (c *canary) expect(ctx context.Context, q *store.Queue) error {
	if _, known := c.cancels[q]; known || c.want == 0 {
		return nil
	}
	census, err := q.CountDead(ctx, 0)
	c.cancels[q] = census.Cancels
	return err
}

func (c *canary) add(q *store.Queue, tasks []*store.Entry, change store.Change) {
	if c.want == 0 {
		return
	}
	for _, t := range tasks {
		if change.Refused[t.Ref] == nil {
			c.pending[q] = append(c.pending[q], probe{t.Ref, t.Replays})
			c.sent++
		}
	}
}

// watch returns once every task that was sent has succeeded, or one has not.
func (c *canary) watch(ctx context.Context) error {
	timeout := cmp.Or(c.timeout, defaultCanaryTimeout)
	for deadline := time.Now().Add(timeout); ; {
		left := 0
		for q, probes := range c.pending {
			probes, err := unfinished(ctx, q, probes)
			if err != nil {
				return err
			}
			c.pending[q], left = probes, left+len(probes)
		}
		if left == 0 {
			c.want = 0
			return c.checkNoCancel(ctx)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: %d of its %d tasks had not finished after %v (is a worker running, and does no pause, limit or breaker hold them?)",
				ErrCanary, left, c.sent, timeout)
		}
		if err := sleep(ctx, canaryPoll); err != nil {
			return err
		}
	}
}

func (c *canary) checkNoCancel(ctx context.Context) error {
	defer clear(c.cancels)
	for q, before := range c.cancels {
		census, err := q.CountDead(ctx, 0)
		if err != nil {
			return err
		}
		if census.Cancels != before {
			return fmt.Errorf("%w for certain: a task of queue %q was cancelled meanwhile", ErrCanary, q.Name())
		}
	}
	return nil
}

// unfinished returns the probes that are still stored, or the failure of one.
func unfinished(ctx context.Context, q *store.Queue, probes []probe) ([]probe, error) {
	refs := make([]string, len(probes))
	for i, p := range probes {
		refs[i] = p.ref
	}
	looks, err := q.Look(ctx, refs)
	if err != nil {
		return nil, err
	}
	var left []probe
	for i := range looks {
		task := &looks[i]
		// A record counts its replay once a worker has rewritten it.
		if task.IsDead() || task.Replays > probes[i].replays {
			if err := q.FillHistories(ctx, &task.Record); err != nil {
				return nil, err
			}
			// The history shows a breaker's failed probe too, which uses no retry.
			sinceReplay := func(a store.Attempt) bool { return a.Replay > probes[i].replays }
			if task.IsDead() || slices.ContainsFunc(task.History(), sinceReplay) {
				return nil, fmt.Errorf("%w: task %s failed again: %s", ErrCanary, task.ID(), lastError(&task.Record))
			}
		}
		if task.Exists() {
			left = append(left, probes[i])
		}
	}
	return left, nil
}
