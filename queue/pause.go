package queue

import (
	"context"

	"github.com/reboundq/rebound/internal/spec"
)

// Pause stops every worker from claiming a queue's tasks. Those that they hold
// run to their end, and enqueues go on.
func (c *Client) Pause(ctx context.Context, queue string) error { return c.setPaused(ctx, queue, true) }

// Resume undoes [Client.Pause].
func (c *Client) Resume(ctx context.Context, queue string) error {
	return c.setPaused(ctx, queue, false)
}

func (c *Client) setPaused(ctx context.Context, queue string, paused bool) error {
	if err := spec.CheckName("queue name", queue); err != nil {
		return err
	}
	return c.store.Queue(queue).SetPaused(ctx, paused)
}
