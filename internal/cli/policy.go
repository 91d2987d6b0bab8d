package cli

import (
	"cmp"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

// Policy is the flags, and the keys of the worker's file, that say how a task is
// tried. What is not given is nil, and inherits.
type Policy struct {
	Timeout     *Duration `toml:"timeout" placeholder:"DURATION" help:"Cancel an attempt after this long (built in: 30m)."`
	MaxRetries  *int      `toml:"max_retries" placeholder:"N" help:"Tries after the first (built in: 10)."`
	Initial     *Duration `toml:"initial" placeholder:"DURATION" help:"Delay before the first retry (built in: 2s)."`
	Factor      *float64  `toml:"factor" placeholder:"X" help:"Multiply the delay by this at each retry (built in: 2)."`
	MaxInterval *Duration `toml:"max_interval" placeholder:"DURATION" help:"Longest delay (built in: 1h)."`
	Jitter      *float64  `toml:"jitter" placeholder:"X" help:"Spread each delay by this fraction; 0 for none (built in: 0.2)."`
	MaxElapsed  *Duration `toml:"max_elapsed" placeholder:"DURATION" help:"Give up this long after the first try; 0 for never (built in: 0)."`
}

// Options returns the settings that were given, or a usage error.
func (p *Policy) Options() ([]queue.Option, error) {
	// The library reads zero as "inherit", which nobody who types 0 means.
	switch {
	case isZero(p.Timeout):
		return nil, Usagef("the timeout must be more than 0")
	case isZero(p.Initial), isZero(p.MaxInterval):
		return nil, Usagef("a retry delay must be more than 0, so that a failing task cannot spin")
	case isZero(p.Factor):
		return nil, Usagef("the retry factor is 0; it must be at least 1")
	case given(p.MaxRetries, 0) < 0:
		return nil, Usagef("the number of retries is %d; it must be 0 or more", *p.MaxRetries)
	case given(p.Jitter, 0) < 0:
		return nil, Usagef("the retry jitter is %v; it must be between 0 and 1", *p.Jitter)
	}
	policy := retry.Policy{
		Initial:     given(p.Initial, Duration{}).Duration,
		Factor:      given(p.Factor, 0),
		MaxInterval: given(p.MaxInterval, Duration{}).Duration,
		Jitter:      given(p.Jitter, retry.None),
		MaxElapsed:  given(p.MaxElapsed, Duration{retry.None}).Duration,
	}
	if err := policy.Validate(); err != nil {
		return nil, usageError{err}
	}
	var options []queue.Option
	if policy != (retry.Policy{}) {
		options = append(options, queue.Retry(policy))
	}
	if p.MaxRetries != nil {
		options = append(options, queue.MaxRetries(*p.MaxRetries))
	}
	if p.Timeout != nil {
		options = append(options, queue.Timeout(p.Timeout.Duration))
	}
	return options, nil
}

func isZero[T comparable](p *T) bool { return p != nil && *p == *new(T) }

// given returns 0 for a setting that is missing, and ifZero for one that is 0.
func given[T comparable](p *T, ifZero T) T {
	if p == nil {
		return *new(T)
	}
	return cmp.Or(*p, ifZero)
}
