package dlq

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/logging"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Retention says which dead tasks to drop. Without it none ever is. Each drop is
// counted in [queue.Stats.Dropped].
type Retention struct {
	// MaxAge drops tasks that have been dead for longer. 0 is no limit.
	MaxAge time.Duration
	// MaxCount drops the oldest tasks of a queue that has more. 0 is no limit.
	MaxCount int
	// Queues are the queues that it applies to, and nil is all of them.
	Queues []string
}

// Validate refuses a retention that has no limit or a negative one.
func (r Retention) Validate() error {
	if r.MaxAge < 0 || r.MaxCount < 0 || r.MaxAge == 0 && r.MaxCount == 0 {
		return fmt.Errorf("retention needs a positive age or count, and has %v and %d", r.MaxAge, r.MaxCount)
	}
	return queue.Filter{Queues: r.Queues}.Validate()
}

// Trim applies the retention once, and returns how many tasks it dropped. Any
// number of callers may trim at once.
func (c *Client) Trim(ctx context.Context, r Retention) (dropped int, err error) {
	if err := r.Validate(); err != nil {
		return 0, err
	}
	s, err := c.selectDead(ctx, queue.Filter{Queues: r.Queues})
	if err != nil {
		return 0, err
	}
	for _, p := range s.parts {
		if age := store.Millis(r.MaxAge); age > 0 && age < p.span.Max {
			old := *p
			old.span.Max -= age
			n, err := s.drop(ctx, &old, 0)
			if dropped, p.census.Dead = dropped+n, p.census.Dead-n; err != nil {
				return dropped, err
			}
		}
		if r.MaxCount > 0 && p.census.Dead > r.MaxCount {
			n, err := s.drop(ctx, p, r.MaxCount)
			if dropped += n; err != nil {
				return dropped, err
			}
		}
	}
	return dropped, nil
}

// drop deletes the part's tasks, oldest first, while its queue has over keep.
func (s *selection) drop(ctx context.Context, p *part, keep int) (dropped int, err error) {
	one := selection{search: s.search, parts: []*part{p}}
	err = one.each(ctx, store.RecordOnly, func(p *part, tasks []*store.Entry) error {
		change, err := p.Drop(ctx, tasks, p.before(), keep)
		dropped += change.Count
		if err == nil && change.Count+len(change.Refused) < len(tasks) {
			return errLimit
		}
		return err
	})
	if errors.Is(err, errLimit) {
		err = nil
	}
	return dropped, err
}

// Retain trims now and then until ctx ends, and logs each drop as a warning. It
// outlasts an outage, and returns an error only for a bad retention.
func (c *Client) Retain(ctx context.Context, r Retention, log *zap.Logger) error {
	if err := r.Validate(); err != nil {
		return err
	}
	log = logging.OrDefault(log)
	every := 30 * time.Second
	if r.MaxAge > 0 {
		every = min(every, max(r.MaxAge/2, time.Second))
	}
	for {
		dropped, err := c.Trim(ctx, r)
		if dropped > 0 {
			log.Warn("retention dropped dead tasks", zap.Int("count", dropped))
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot apply retention to dead tasks", zap.Error(err))
		}
		if sleep(ctx, every) != nil {
			return nil // The end of ctx is how it is meant to stop.
		}
	}
}
