// Package alert tells people when tasks go dead, and when a circuit breaker opens
// or closes, by webhook or email.
//
// All workers that have the same target pool what they have to say in Redis. The
// first death in a queue is reported within seconds, and after that the queue
// gets at most one message a period, with the deaths since the last one counted
// by kind and cause. A message holds no payload, and of an error's text no id,
// number, address or quoted part. Sending never holds up a worker.
package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/cause"
	"github.com/reboundq/rebound/internal/logging"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// DefaultEvery is the period unless [Config.Every] sets another.
const DefaultEvery = 5 * time.Minute

// closeTimeout bounds what a broken target adds to a worker's shutdown.
const closeTimeout = 3 * time.Second

// Config says where alerts go.
type Config struct {
	// Targets come from [Webhook] and [Email]. Each gets every message.
	Targets []Target
	// Every is the least time between two messages about one queue to one
	// target, over all workers. The default is [DefaultEvery].
	Every time.Duration
	// Logger gets a warning for each message that cannot be sent. The default
	// writes to standard error.
	Logger *zap.Logger
}

// Alerter sends one worker's alerts.
type Alerter struct {
	couriers []*courier
	close    func()
}

// Attach makes w send alerts. Call it before [worker.Worker.Run], and
// [Alerter.Close] after that returns.
func Attach(w *worker.Worker, q *queue.Client, config Config) (*Alerter, error) {
	switch {
	case w == nil || q == nil:
		return nil, errors.New("alerts need a worker and its client")
	case len(config.Targets) == 0:
		return nil, errors.New("alerts need a target")
	case config.Every < 0:
		return nil, fmt.Errorf("the time between alerts is negative: %v", config.Every)
	}
	a, st := &Alerter{}, sealed.Open(q)
	for _, target := range config.Targets {
		if target.send == nil {
			return nil, errors.New("an alert target is empty: make it with alert.Webhook or alert.Email")
		}
		a.couriers = append(a.couriers, newCourier(st, target, cmp.Or(config.Every, DefaultEvery), logging.OrDefault(config.Logger)))
	}
	a.start(st)
	w.Observe(a.observe)
	return a, nil
}

func (a *Alerter) start(st *store.Store) {
	release := st.Retain()
	ctx, cancel := context.WithCancel(context.Background())
	closing := make(chan struct{})
	var running sync.WaitGroup
	for _, c := range a.couriers {
		running.Go(func() { c.run(ctx, closing) })
	}
	a.close = sync.OnceFunc(func() {
		close(closing)
		defer time.AfterFunc(closeTimeout, cancel).Stop()
		running.Wait()
		cancel()
		_ = release() // an error in closing is of no use here
	})
}

// Close sends what is due, in a few seconds at most, and stops. What the period holds back
// stays in Redis, for another worker or the next one to start.
func (a *Alerter) Close() { a.close() }

func (a *Alerter) observe(e worker.Event) {
	s := subject{Event: string(e.Type), Kind: e.Kind, Cause: e.Cause}
	// A breaker opens again after each round of probes, and only the first is news.
	if (e.Type == worker.BreakerOpened && e.Attempt == 1) || e.Type == worker.BreakerClosed {
		s.Key = e.Key
	} else if e.Type != worker.Dead {
		return
	}
	a.count(e.Queue, s, func() string {
		if e.Err == nil {
			return string(e.Reason)
		}
		return quoted.ReplaceAllString(cause.Fold(store.CleanText(e.Err.Error())), "*")
	})
}

// quoted finds the parts of an error that are likely to be its input, even if cut short.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.?)*("|$)|\B'[^']*('|$)|` + "`[^`]*(`|$)" + `|\{.*`)

// count adds one to a subject. text is called only for a subject's first.
func (a *Alerter) count(queue string, s subject, text func() string) {
	for _, c := range a.couriers {
		c.count(queue, s, text)
	}
}
