package worker

import (
	"time"

	"go.uber.org/zap"
)

// outage is a run of failed tries on one feed. It is logged when it starts and
// ends, and now and then in between.
type outage struct {
	began, logged time.Time
}

// failed takes note of a failed try, and reports whether to try again.
func (f *feed) failed(err error) bool {
	const (
		logEvery = 30 * time.Second
		// A claim that got no answer may have landed, and is worth a short wait.
		emptyHanded = time.Second
	)
	p, now := f.pool, time.Now()
	if f.outage.began.IsZero() {
		f.outage.began = now
	}
	lasted := now.Sub(f.outage.began)
	f.watch.doubt(now, lasted, p.config.Lease)
	// One lost call, with the next try answered, is not worth a line.
	if lasted > 0 && now.Sub(f.outage.logged) > logEvery {
		f.outage.logged = now
		p.log.Warn("a call to Redis failed, and the worker keeps trying", zap.String("queue", f.queue.Name()), zap.Error(err))
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	f.failing, f.turned = true, now
	f.refund(true)
	p.grant()
	switch {
	case p.draining && f.settling+f.lease.Holding() == 0:
		return lasted < emptyHanded
	case p.abandoned && f.running == 0:
		return lasted < p.config.Lease
	default:
		return true
	}
}

func (o *outage) end(f *feed, now time.Time) {
	if !o.logged.IsZero() {
		f.pool.log.Warn("Redis answers again", zap.String("queue", f.queue.Name()), zap.Duration("after", now.Sub(o.began)))
	}
	*o = outage{}
}
