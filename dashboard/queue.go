package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reboundq/rebound/queue"
)

type queuePage struct {
	queue.Stats
	Survey part[survey]
}

// period is one choice for the window of a rate limit.
type period struct {
	Length time.Duration
	Name   string
}

// Periods includes the present window, so that saving the form keeps an unusual one.
func (p queuePage) Periods() []period {
	all := []period{{time.Second, "second"}, {time.Minute, "minute"}, {time.Hour, "hour"}, {24 * time.Hour, "day"}}
	if per := p.Limits.Per; per > 0 && !slices.ContainsFunc(all, func(p period) bool { return p.Length == per }) {
		all = append(all, period{per, per.String()})
	}
	return all
}

func unknownQueue(name string) error {
	return notFound("no producer or worker has used a queue named %q", name)
}

func (s *server) queuePage(r *request) (any, error) {
	name := r.Query.Get("name")
	i := slices.IndexFunc(r.Queues, func(q queue.Stats) bool { return q.Queue == name })
	if i < 0 {
		return nil, unknownQueue(name)
	}
	r.Live = true
	return queuePage{r.Queues[i], s.survey(r, r.Queues[i:i+1])}, nil
}

// changeQueue calls apply with the queue that c names, which must exist.
func (s *server) changeQueue(ctx context.Context, c *change, apply func(context.Context, string) error) (name string, err error) {
	name = c.target.Get("queue")
	known, err := s.queue.Queues(ctx)
	if err != nil {
		return name, err
	}
	if !slices.Contains(known, name) {
		return name, unknownQueue(name)
	}
	return name, apply(ctx, name)
}

func (s *server) pause(ctx context.Context, c *change) (string, error) {
	name, err := s.changeQueue(ctx, c, s.queue.Pause)
	return "Paused " + name + ". Running tasks go on to their end.", err
}

func (s *server) resume(ctx context.Context, c *change) (string, error) {
	name, err := s.changeQueue(ctx, c, s.queue.Resume)
	return "Resumed " + name + ".", err
}

func (s *server) limit(ctx context.Context, c *change) (string, error) {
	var limits queue.Limits
	var errs [4]error
	limits.Rate, errs[0] = whole(c.form, "rate")
	limits.Concurrency, errs[1] = whole(c.form, "concurrency")
	limits.PerKey, errs[2] = whole(c.form, "per-key")
	if limits.Rate > 0 {
		limits.Per, errs[3] = time.ParseDuration(c.form.Get("per"))
	}
	if err := cmp.Or(errors.Join(errs[:]...), limits.Validate()); err != nil {
		return "", badInput("%w", err)
	}
	name, err := s.changeQueue(ctx, c, func(ctx context.Context, name string) error { return s.queue.SetLimits(ctx, name, limits) })
	return "The limits of " + name + " are now: " + limits.String() + ".", err
}
