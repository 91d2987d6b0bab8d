package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/worker"
)

// Breakers says which kinds have a circuit breaker.
type Breakers struct {
	BreakerKinds  []string        `toml:"-" name:"breaker" sep:"none" placeholder:"KIND" help:"Hold this kind's tasks, key by key, while its service is down; repeat for more."`
	BreakerFlags  BreakerSettings `toml:"-" embed:"" prefix:"breaker-"`
	BreakerTables []breakerEntry  `toml:"breaker" kong:"-"`
}

// BreakerSettings are the fields of [worker.BreakerConfig], nil where not given.
type BreakerSettings struct {
	Threshold   *int          `toml:"threshold" placeholder:"N" help:"Retryable failures in a row that open a breaker (10)."`
	Window      *cli.Duration `toml:"window" placeholder:"DURATION" help:"How long a failure counts if no other follows (5m)."`
	Cooldown    *cli.Duration `toml:"cooldown" placeholder:"DURATION" help:"The wait before the first probes; it doubles while they fail (10s)."`
	MaxCooldown *cli.Duration `toml:"max_cooldown" placeholder:"DURATION" help:"The cap on the cooldown, and on one that Retry-After sets (5m)."`
	Probes      *int          `toml:"probes" placeholder:"N" help:"Tasks that run after a cooldown (3)."`
	Ramp        *cli.Duration `toml:"ramp" placeholder:"DURATION" help:"How long traffic takes to come back (10s)."`
}

// breakerEntry is a [[breaker]] table.
type breakerEntry struct {
	Kind string `toml:"kind"`
	BreakerSettings
}

func (b *Breakers) configure(p *plan) error {
	entries := b.BreakerTables
	for _, kind := range b.BreakerKinds {
		if !slices.ContainsFunc(entries, func(e breakerEntry) bool { return e.Kind == kind }) {
			entries = append(entries, breakerEntry{Kind: kind})
		}
	}
	if len(entries) == 0 && b.BreakerFlags != (BreakerSettings{}) {
		return errors.New("a --breaker-… setting needs --breaker KIND, or a [[breaker]] table")
	}
	for i, entry := range entries {
		options, handled := p.handlerOptions[entry.Kind]
		config, err := b.BreakerFlags.over(entry.BreakerSettings)
		switch {
		case entry.Kind == "":
			return errors.New("a [[breaker]] table has no kind")
		case !handled:
			return fmt.Errorf("kind %q has a breaker and no handler", entry.Kind)
		case slices.ContainsFunc(entries[:i], func(e breakerEntry) bool { return e.Kind == entry.Kind }):
			return fmt.Errorf("kind %q has two breakers", entry.Kind)
		case err != nil:
			return fmt.Errorf("kind %q: %w", entry.Kind, err)
		}
		p.handlerOptions[entry.Kind] = append(options, worker.Breaker(config))
	}
	return nil
}

// over takes each setting from s, or else from table. A zero is refused, since the
// library would take it for the default.
func (s BreakerSettings) over(table BreakerSettings) (worker.BreakerConfig, error) {
	var err error
	positive := func(name string, value int64) {
		if value <= 0 {
			err = fmt.Errorf("the breaker's %s must be more than 0", name)
		}
	}
	count := func(name string, n *int) int {
		if n == nil {
			return 0
		}
		positive(name, int64(*n))
		return *n
	}
	length := func(name string, d *cli.Duration) time.Duration {
		if d == nil {
			return 0
		}
		positive(name, int64(d.Duration))
		return d.Duration
	}
	config := worker.BreakerConfig{
		Threshold:   count("threshold", cmp.Or(s.Threshold, table.Threshold)),
		Window:      length("window", cmp.Or(s.Window, table.Window)),
		Cooldown:    length("cooldown", cmp.Or(s.Cooldown, table.Cooldown)),
		MaxCooldown: length("maximum cooldown", cmp.Or(s.MaxCooldown, table.MaxCooldown)),
		Probes:      count("number of probes", cmp.Or(s.Probes, table.Probes)),
		Ramp:        length("ramp", cmp.Or(s.Ramp, table.Ramp)),
	}
	return config, cmp.Or(err, config.Validate())
}
