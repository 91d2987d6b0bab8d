package dlq

import (
	"context"
	"fmt"
	"iter"

	"github.com/reboundq/rebound/queue"
)

// Tasks yields the dead tasks that the filter selects, the latest death first.
// An error ends the sequence.
func (c *Client) Tasks(ctx context.Context, f queue.Filter) iter.Seq2[queue.Info, error] {
	return c.queue.Tasks(ctx, queue.Dead, f)
}

// TaskPage is [Client.Tasks] in pages, as [queue.Client.TaskPage] makes them.
func (c *Client) TaskPage(ctx context.Context, f queue.Filter, cursor string, limit int) (queue.Page, error) {
	return c.queue.TaskPage(ctx, queue.Dead, f, cursor, limit)
}

// Lookup returns the dead task with the given id. With an empty queue name it looks
// in every queue. The error is a [queue.ErrNotFound] or [queue.ErrAmbiguous].
func (c *Client) Lookup(ctx context.Context, queueName, id string) (queue.Info, error) {
	f := queue.Filter{IDs: []string{id}}
	if queueName != "" {
		f.Queues = []string{queueName}
	}
	page, err := c.TaskPage(ctx, f, "", 2)
	switch {
	case err != nil:
		return queue.Info{}, err
	case len(page.Tasks) == 1:
		return page.Tasks[0], nil
	case len(page.Tasks) > 1:
		return queue.Info{}, ambiguous(id, page.Tasks[0].Queue, page.Tasks[1].Queue)
	}
	if live, err := c.queue.Lookup(ctx, queueName, id); err == nil && live.State != queue.Dead {
		return queue.Info{}, fmt.Errorf("%w among the dead: %q is %s", queue.ErrNotFound, id, live.State)
	}
	return queue.Info{}, fmt.Errorf("%w: %q", queue.ErrNotFound, id)
}

func ambiguous(id, one, other string) error {
	return fmt.Errorf("%w: %q is dead in %q and %q (name one)", queue.ErrAmbiguous, id, one, other)
}
