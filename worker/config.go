package worker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/logging"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

// The defaults of a [Config].
const (
	DefaultConcurrency = 10
	DefaultLease       = 10 * time.Second
	DefaultGrace       = 25 * time.Second
	DefaultMaxBytes    = 128 << 20
)

const minLease = 100 * time.Millisecond

// Config sets up a [Worker]. The zero value is a working one.
type Config struct {
	// Concurrency is how many tasks run at once, over all queues. The default is
	// 10. Handlers that mostly wait on the network can use hundreds.
	Concurrency int

	// Queues are the queues to serve. The default is those of the handlers'
	// kinds, with equal weights.
	Queues []Queue

	// Strict serves a queue only while those before it in Queues are empty or at
	// their cap, and so can starve the later ones. The default shares by weight.
	Strict bool

	// Lease is how long the worker may be silent before others take its tasks. A
	// killed worker's tasks run again after about 4/3 of it. The default is 10 s.
	// A shorter one recovers sooner, and takes a shorter stall for a crash.
	Lease time.Duration

	// Grace is how long running handlers get at shutdown before they are
	// cancelled. The default is 25 s. Keep it 3 s under the time after which the
	// process is killed.
	Grace time.Duration

	// MaxBytes bounds the payloads that the worker has in memory. At the bound it
	// leaves slots free. The default is 128 MiB.
	MaxBytes int

	// Defaults holds [queue.MaxRetries], [queue.Retry] and [queue.Timeout] for
	// tasks that get them from neither their producer nor their handler's kind.
	Defaults []queue.Option

	// Middleware wraps every handler, the first outermost. It runs before the
	// payload is decoded.
	Middleware []Middleware

	// Logger gets a warning for every retry and an error for every death. The
	// default writes warnings and errors to standard error. zap's production
	// preset samples, so turn that off to keep every death.
	Logger *zap.Logger

	// Name identifies the worker in histories and listings. The default is the
	// host name and process id.
	Name string
}

// Queue is one queue that a worker serves.
type Queue struct {
	Name string
	// Weight is its share of the starts while several queues have tasks. The
	// default is 1.
	Weight int
	// Slots caps how many of its tasks this worker runs at once, which keeps
	// slots free for other queues. The default is no cap.
	Slots int
	// Limits declares the queue's limits, which hold for all its workers. Each one
	// is applied when it differs from what workers last declared, so a change made
	// with [queue.Client.SetLimits] outlasts restarts, and yields to a deploy that
	// changes that limit. The default declares nothing, and lifts nothing.
	Limits *queue.Limits
}

// Middleware wraps a handler, to act before and after each attempt.
type Middleware = queue.Middleware[*Attempt]

// complete checks the configuration and fills in its defaults.
func (c Config) complete() (Config, error) {
	host, _ := os.Hostname() // without one, the process id still tells workers apart
	c.Name = cmp.Or(c.Name, fmt.Sprintf("%s:%d", host, os.Getpid()))
	c.Concurrency = cmp.Or(c.Concurrency, DefaultConcurrency)
	c.Lease = cmp.Or(c.Lease, DefaultLease)
	c.Grace = cmp.Or(c.Grace, DefaultGrace)
	c.MaxBytes = cmp.Or(c.MaxBytes, DefaultMaxBytes)
	c.Queues = slices.Clone(c.Queues)
	c.Logger = logging.OrDefault(c.Logger)

	switch {
	case c.Concurrency < 0:
		return c, fmt.Errorf("the concurrency is negative: %d", c.Concurrency)
	case c.Lease < minLease:
		return c, fmt.Errorf("the lease is %s, and must be at least %s", c.Lease, minLease)
	case c.Grace < 0:
		return c, fmt.Errorf("the grace is negative: %s", c.Grace)
	case c.MaxBytes < 0:
		return c, fmt.Errorf("MaxBytes is negative: %d", c.MaxBytes)
	case slices.ContainsFunc(c.Middleware, func(m Middleware) bool { return m == nil }):
		return c, errors.New("a middleware is nil")
	}
	return c, errors.Join(spec.CheckName("worker name", c.Name), checkQueues(c.Queues))
}

func checkQueues(queues []Queue) error {
	for i, q := range queues {
		if err := spec.CheckName("queue name", q.Name); err != nil {
			return err
		}
		if q.Weight < 0 || q.Slots < 0 {
			return fmt.Errorf("queue %q has a negative weight or cap on slots", q.Name)
		}
		if q.Limits != nil {
			if err := q.Limits.Validate(); err != nil {
				return fmt.Errorf("queue %q: %w", q.Name, err)
			}
		}
		if slices.ContainsFunc(queues[:i], func(other Queue) bool { return other.Name == q.Name }) {
			return fmt.Errorf("queue %q is named twice", q.Name)
		}
	}
	return nil
}

// settings returns what a task falls back on last.
func (c Config) settings() (store.Settings, error) {
	var s spec.Spec
	for _, opt := range c.Defaults {
		s.Apply(spec.Defaults, sealed.Open(opt))
	}
	return s.Or(store.Settings{Tries: queue.DefaultMaxRetries + 1, Timeout: queue.DefaultTimeout, Policy: retry.Default()}), s.Err
}
