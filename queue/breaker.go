package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// BreakerState is where a circuit breaker stands.
type BreakerState string

// The states, in the order in which a breaker goes through them.
const (
	// BreakerOpen runs no task until its cooldown is over.
	BreakerOpen BreakerState = store.BreakerOpen
	// BreakerProbing runs a few tasks, to learn whether the service is back.
	BreakerProbing BreakerState = store.BreakerProbing
	// BreakerRamping lets its tasks go in growing batches.
	BreakerRamping BreakerState = store.BreakerRamping
	// BreakerClosed lets every task run.
	BreakerClosed BreakerState = store.BreakerClosed
)

// BreakerInfo is the circuit breaker of one queue, kind and key.
type BreakerInfo struct {
	Queue string `json:"queue"`
	Kind  string `json:"kind"`
	// Key is empty for the breaker of the tasks that have none.
	Key   string       `json:"key,omitzero"`
	State BreakerState `json:"state"`
	// Waiting is how many tasks it holds.
	Waiting int64 `json:"waiting"`
	// OpenedAt is when it stopped being closed.
	OpenedAt time.Time `json:"opened_at,omitzero"`
	// ProbeAt is when the cooldown of an open breaker ends.
	ProbeAt time.Time `json:"probe_at,omitzero"`
	// Error is the start of the failure that last opened it.
	Error string `json:"error,omitzero"`
}

// Breakers returns the circuit breakers of the named queues, or of all, that are
// not closed or still hold tasks. Within a queue they are in order of kind and key.
func (c *Client) Breakers(ctx context.Context, queues ...string) ([]BreakerInfo, error) {
	names, err := c.store.Queues(ctx, queues...)
	if err != nil {
		return nil, err
	}
	var all []BreakerInfo
	for _, name := range names {
		breakers, err := c.store.Queue(name).Breakers(ctx)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(breakers, func(a, b store.Breaker) int {
			return cmp.Or(cmp.Compare(a.Name.Kind, b.Name.Kind), cmp.Compare(a.Name.Key, b.Name.Key))
		})
		for _, b := range breakers {
			info := BreakerInfo{
				Queue: name, Kind: b.Name.Kind, Key: b.Name.Key, State: BreakerState(b.State),
				Waiting: b.Parked, OpenedAt: instant(b.Opened), Error: b.Error,
			}
			if info.State == BreakerOpen {
				info.ProbeAt = instant(b.Ends)
			}
			if info.State != BreakerClosed || info.Waiting > 0 {
				all = append(all, info)
			}
		}
	}
	return all, nil
}
