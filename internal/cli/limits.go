package cli

import (
	"github.com/reboundq/rebound/queue"
)

// Limits are a queue's limits, as flags or as a table in a file.
type Limits struct {
	Rate        *RateLimit `toml:"rate" placeholder:"N/WINDOW" help:"Most tasks to start in any such window, as in 100/m or 20/10s; 0 for no limit."`
	Concurrency *int       `toml:"concurrency" placeholder:"N" help:"Most tasks to run at once, on all workers; 0 for no limit."`
	PerKey      *int       `toml:"per_key" placeholder:"N" help:"Most tasks with one key to run at once; 0 for no limit."`
}

// Over returns base with the limits that were given in place of its own.
func (l *Limits) Over(base queue.Limits) queue.Limits {
	if l.Rate != nil {
		base.Rate, base.Per = l.Rate.Count, l.Rate.Per
	}
	if l.Concurrency != nil {
		base.Concurrency = *l.Concurrency
	}
	if l.PerKey != nil {
		base.PerKey = *l.PerKey
	}
	return base
}

// RateLimit is a [Rate], or 0 for none.
type RateLimit struct{ Rate }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *RateLimit) UnmarshalText(text []byte) error {
	if *r = (RateLimit{}); string(text) == "0" {
		return nil
	}
	return r.Rate.UnmarshalText(text)
}
