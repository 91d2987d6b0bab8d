package queue

import (
	"context"
	"errors"
	"fmt"
)

// Lookup returns the stored task with the given id, in any state, or the record
// that it left (see [Keep]). With an empty queue name
// it looks in every queue, and an id in several is [ErrAmbiguous].
func (c *Client) Lookup(ctx context.Context, queue, id string) (Info, error) {
	names := []string{queue}
	if queue == "" {
		var err error
		if names, err = c.Queues(ctx); err != nil {
			return Info{}, err
		}
	}
	var (
		info   Info
		queues []string
	)
	for _, name := range names {
		found, err := c.store.Queue(name).Trace(ctx, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return Info{}, err
		}
		info, queues = describe(found), append(queues, name)
	}
	switch len(queues) {
	case 0:
		return Info{}, fmt.Errorf("%w: %q", ErrNotFound, id)
	case 1:
		return info, nil
	default:
		return Info{}, fmt.Errorf("%w: %q is in %q (name one)", ErrAmbiguous, id, queues)
	}
}
