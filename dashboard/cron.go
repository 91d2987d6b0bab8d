package dashboard

import (
	"context"

	"github.com/reboundq/rebound/queue"
)

func (s *server) cron(r *request) (any, error) {
	r.Live = true
	return begin(r, func(ctx context.Context) ([]queue.Schedule, error) { return s.queue.Schedules(ctx) })(), nil
}
