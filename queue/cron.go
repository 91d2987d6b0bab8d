package queue

import (
	"context"
	"time"

	"github.com/reboundq/rebound/internal/tick"
)

// Schedule is a cron schedule that workers have declared.
type Schedule struct {
	Name       string `json:"name"`
	Queue      string `json:"queue"`
	Kind       string `json:"kind"`
	Expression string `json:"schedule"`
	Zone       string `json:"zone"`
	// Active is set while a running worker declares it. Any other schedule does
	// not fire: it was removed in a deploy, or its workers are down.
	Active bool `json:"active"`
	// Last is the latest tick that was fired, if any.
	Last time.Time `json:"last,omitzero"`
	// Next holds the next three ticks of an active schedule, in its zone.
	Next []time.Time `json:"next"`
}

// Schedules returns the cron schedules of the named queues, or of all.
func (c *Client) Schedules(ctx context.Context, queues ...string) ([]Schedule, error) {
	const ticksShown = 3
	names, err := c.store.Queues(ctx, queues...)
	if err != nil {
		return nil, err
	}
	var all []Schedule
	for _, name := range names {
		stored, err := c.store.Queue(name).Schedules(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range stored {
			schedule := Schedule{
				Name: s.Name, Queue: name, Kind: s.Kind, Expression: s.Expression, Zone: s.Zone,
				Active: s.Declared(c.store.Now()), Last: instant(s.Last), Next: []time.Time{},
			}
			if ticks, err := tick.Parse(s.Expression, s.Zone); err == nil && schedule.Active {
				for at := c.Now(); len(schedule.Next) < ticksShown; {
					at = ticks.Next(at)
					schedule.Next = append(schedule.Next, at)
				}
			}
			all = append(all, schedule)
		}
	}
	return all, nil
}
