package worker

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

// maxProbes bounds BreakerConfig.Probes, since every worker is told their refs.
const maxProbes = 100

// BreakerConfig sets up a [Breaker]. The zero value is a working one.
type BreakerConfig struct {
	// Threshold is how many retryable failures in a row, over all workers, open the
	// breaker. The default is 10. A lower one spares the service sooner, and takes
	// a run of bad luck for an outage.
	Threshold int

	// Window is how long a failure counts toward the threshold if no other follows.
	// The default is 5 min.
	Window time.Duration

	// Cooldown is the wait before the first probes. It doubles each time that they
	// fail. A Retry-After, or any other [retry.After], takes its place. The default
	// is 10 s.
	Cooldown time.Duration

	// MaxCooldown caps the cooldown, and so how long tasks wait for a service that
	// is back. The default is 5 min, or Cooldown if that is longer.
	MaxCooldown time.Duration

	// Probes is how many tasks run after a cooldown, at most 100. The default is 3.
	Probes int

	// Ramp is how long traffic takes to come back once a probe has succeeded. Tasks
	// go in nine batches that double from 2, and then freely. The default is 10 s.
	Ramp time.Duration
}

// Breaker gives the handler's kind a circuit breaker for each queue and key, which
// all workers share. When retryable failures open one, its tasks wait without
// using retries while other tasks run. After a cooldown a few run as probes, which
// use no retry either, and once one succeeds the rest follow in growing batches.
func Breaker(config BreakerConfig) HandlerOption {
	return HandlerOption{func(h *handler) error {
		settings, err := config.settings()
		h.parking = &store.BreakerReport{Settings: settings}
		return err
	}}
}

// Validate names the first field that is out of range. Zero fields are valid.
func (c BreakerConfig) Validate() error {
	_, err := c.settings()
	return err
}

func (c BreakerConfig) settings() (*store.BreakerSettings, error) {
	c.Cooldown = cmp.Or(c.Cooldown, min(10*time.Second, cmp.Or(c.MaxCooldown, time.Hour)))
	c.MaxCooldown = cmp.Or(c.MaxCooldown, max(5*time.Minute, c.Cooldown))
	switch shortest := min(c.Window, c.Cooldown, c.MaxCooldown, c.Ramp); {
	case c.Threshold < 0:
		return nil, fmt.Errorf("the breaker's threshold is negative: %d", c.Threshold)
	case c.Probes < 0 || c.Probes > maxProbes:
		return nil, fmt.Errorf("the breaker has %d probes, and must have from 1 to %d", c.Probes, maxProbes)
	case shortest < 0:
		return nil, fmt.Errorf("the breaker's window, cooldowns and ramp must be positive, and one is %s", shortest)
	case c.MaxCooldown < c.Cooldown:
		return nil, fmt.Errorf("the breaker's cooldown of %s is over its maximum of %s", c.Cooldown, c.MaxCooldown)
	}
	return &store.BreakerSettings{
		Threshold: cmp.Or(c.Threshold, 10), Window: store.Millis(cmp.Or(c.Window, 5*time.Minute)),
		Cooldown: store.Millis(c.Cooldown), MaxCooldown: store.Millis(c.MaxCooldown),
		Probes: cmp.Or(c.Probes, 3), Ramp: store.Millis(cmp.Or(c.Ramp, 10*time.Second)),
	}, nil
}
