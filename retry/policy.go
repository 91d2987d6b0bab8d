// Package retry decides whether a failed task is tried again, and when.
//
// A [Policy] turns the number of a retry into a delay: exponential backoff
// with a cap and jitter. A handler steers by the error that it returns:
// [Permanent], [After], [Snooze] and [FromHTTP]. The package does no I/O.
package retry

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// None turns off [Policy.Jitter] or [Policy.MaxElapsed], where zero would
// inherit a value.
const None = -1

// minDelay keeps a failing task from ever spinning.
const minDelay = time.Millisecond

// Policy says how long a task waits between tries. The delay before retry n,
// counted from 0, is min(Initial × Factor^n, MaxInterval), spread by Jitter.
//
// A zero field inherits: from the task's kind, then from the worker's
// defaults, then from [Default]. The number of retries is set apart, with
// queue.MaxRetries, so that 0 can mean 0.
type Policy struct {
	// Initial is the delay before the first retry. The default is 2 s.
	Initial time.Duration
	// Factor multiplies the delay at each retry. It is at least 1, which keeps
	// the delay constant. The default is 2.
	Factor float64
	// MaxInterval caps the delay, jitter included. The default is 1 h.
	MaxInterval time.Duration
	// Jitter spreads tasks that failed together: 0.5 draws evenly from 0.5 to
	// 1.5 times the delay. It is at most 1, or [None]. The default is 0.2.
	Jitter float64
	// MaxElapsed is counted from the first try. A retry or snooze that would
	// start after it makes the task dead instead. The default is [None].
	MaxElapsed time.Duration
}

// Default returns the built-in policy: 2, 4, 8, 16 s and so on up to an hour,
// each give or take a fifth.
func Default() Policy {
	return Policy{Initial: 2 * time.Second, Factor: 2, MaxInterval: time.Hour, Jitter: 0.2, MaxElapsed: None}
}

// Validate names the first field that is out of range. Zero fields are valid.
func (p Policy) Validate() error {
	switch {
	case p.Initial < 0:
		return fmt.Errorf("the initial retry delay is %v; it must be positive", p.Initial)
	case p.Factor != 0 && !between(p.Factor, 1, math.MaxFloat64):
		return fmt.Errorf("the retry factor is %v; it must be a number of at least 1", p.Factor)
	case p.MaxInterval < 0:
		return fmt.Errorf("the maximum retry interval is %v; it must be positive", p.MaxInterval)
	case p.Jitter != None && !between(p.Jitter, 0, 1):
		return fmt.Errorf("the retry jitter is %v; it must be between 0 and 1", p.Jitter)
	case p.MaxElapsed < 0 && p.MaxElapsed != None:
		return fmt.Errorf("the maximum elapsed time is %v; it must be positive", p.MaxElapsed)
	}
	return nil
}

// between is false for NaN.
func between(x, lo, hi float64) bool { return x >= lo && x <= hi }

// Or returns p with each zero field taken from fallback. [None] stays None.
func (p Policy) Or(fallback Policy) Policy {
	return Policy{
		Initial:     cmp.Or(p.Initial, fallback.Initial),
		Factor:      cmp.Or(p.Factor, fallback.Factor),
		MaxInterval: cmp.Or(p.MaxInterval, fallback.MaxInterval),
		Jitter:      cmp.Or(p.Jitter, fallback.Jitter),
		MaxElapsed:  cmp.Or(p.MaxElapsed, fallback.MaxElapsed),
	}
}

// Delay draws the delay before retry n, counted from 0. Zero fields take their
// values from [Default]. No input makes it shorter than 1 ms.
func (p Policy) Delay(n int) time.Duration {
	p = p.Or(Default())
	limit := float64(p.MaxInterval)
	delay := min(float64(p.Initial)*math.Pow(p.Factor, float64(max(n, 0))), limit)
	// The window is cut at the cap before the draw. Cutting the draw instead
	// would land half of the tasks on the cap itself.
	drawn := draw(delay*(1-p.spread()), min(delay*(1+p.spread()), limit))
	return max(min(drawn, p.MaxInterval), minDelay)
}

// Wait draws the delay before retry n of a task whose handler gave advice a.
// A snooze is taken as it is. The wait asked for by [After] is a floor that
// overrides MaxInterval, and jitter only adds to it.
func (p Policy) Wait(n int, a Advice) time.Duration {
	if a.Snooze {
		return max(a.Wait, minDelay)
	}
	delay := p.Delay(n)
	if delay >= a.Wait {
		return delay
	}
	floor := float64(a.Wait)
	return max(draw(floor, floor*(1+p.Or(Default()).spread())), a.Wait)
}

// spread is Jitter as a fraction between 0 and 1.
func (p Policy) spread() float64 {
	if p.Jitter > 0 {
		return min(p.Jitter, 1)
	}
	return 0
}

// draw picks evenly between lo and hi nanoseconds, and saturates where the
// conversion to a Duration would overflow.
func draw(lo, hi float64) time.Duration {
	switch ns := lo + rand.Float64()*(hi-lo); {
	case ns >= math.MaxInt64:
		return math.MaxInt64
	case ns > 0:
		return time.Duration(math.Round(ns))
	default:
		return 0
	}
}
