package retry_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/retry"
)

func TestDelaysGrowByTheFactorUpToTheCap(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		policy retry.Policy
		want   []float64
	}{
		{retry.Policy{Initial: time.Second, Factor: 2, MaxInterval: time.Minute}, []float64{1, 2, 4, 8, 16, 32, 60, 60}},
		{retry.Policy{Initial: 2 * time.Second}, []float64{2, 4, 8, 16}},
		{retry.Policy{}, []float64{2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3600}},
		{retry.Policy{Initial: 5 * time.Second, Factor: 1}, []float64{5, 5, 5}},
	} {
		c.policy.Jitter = retry.None
		var got []float64
		for n := range c.want {
			got = append(got, c.policy.Delay(n).Seconds())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v waits %v, want %v", c.policy, got, c.want)
		}
	}
}

func TestJitterFillsItsWindowEvenly(t *testing.T) {
	t.Parallel()
	const draws, buckets = 20_000, 10
	for _, c := range []struct {
		jitter float64
		n      int
		floor  time.Duration
		lo, hi float64
	}{
		{0.2, 0, 0, 8, 12},
		{0.5, 0, 0, 5, 15},
		{0.5, 2, 0, 20, 50},
		{0.2, 1100, 0, 40, 50},
		{0.5, 1100, 0, 25, 50},
		{0.2, 0, time.Minute, 60, 72},
	} {
		policy := retry.Policy{Initial: 10 * time.Second, MaxInterval: 50 * time.Second, Jitter: c.jitter}
		var counts [buckets]int
		for range draws {
			s := policy.Wait(c.n, retry.Advice{Wait: c.floor}).Seconds()
			if s < c.lo || s > c.hi {
				t.Fatalf("%+v drew %v s", c, s)
			}
			counts[min(int((s-c.lo)/(c.hi-c.lo)*buckets), buckets-1)]++
		}
		// 300 is seven standard deviations.
		if slices.Min(counts[:]) < draws/buckets-300 || slices.Max(counts[:]) > draws/buckets+300 {
			t.Errorf("%+v is uneven: %v", c, counts)
		}
	}
}

func duration(least time.Duration) *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.Int64Min(int64(least)), func(n int64) time.Duration { return time.Duration(n) })
}

func TestNoPolicyOverflowsSpinsOrUndercutsAFloor(t *testing.T) {
	t.Parallel()
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 3), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), retry.None}))
	rapid.Check(t, func(t *rapid.T) {
		p := retry.Policy{
			Initial:     duration(math.MinInt64).Draw(t, "initial"),
			Factor:      number.Draw(t, "factor"),
			MaxInterval: duration(time.Millisecond).Draw(t, "cap"),
			Jitter:      number.Draw(t, "jitter"),
		}
		n, floor := rapid.Int().Draw(t, "n"), duration(0).Draw(t, "floor")
		if d := p.Delay(n); d < time.Millisecond || d > p.MaxInterval {
			t.Fatalf("Delay = %v", d)
		}
		if d := p.Wait(n, retry.Advice{Wait: floor}); d < max(floor, time.Millisecond) {
			t.Fatalf("Wait = %v", d)
		}
		if d := p.Wait(n, retry.Advice{Snooze: true, Wait: floor}); d != max(floor, time.Millisecond) {
			t.Fatalf("a snooze waits %v", d)
		}
	})
}

func TestAFloorNeverShortensTheBackoff(t *testing.T) {
	t.Parallel()
	p := retry.Policy{Initial: time.Minute, Jitter: retry.None}
	if d := p.Wait(1, retry.Advice{Wait: time.Second}); d != 2*time.Minute {
		t.Errorf("waits %v, want 2m", d)
	}
}

func TestZeroInheritsAndNoneStays(t *testing.T) {
	t.Parallel()
	got := retry.Policy{Factor: 3, Jitter: retry.None, MaxElapsed: retry.None}.
		Or(retry.Policy{Initial: time.Second, Factor: 5, MaxElapsed: time.Hour}).Or(retry.Default())
	want := retry.Policy{Initial: time.Second, Factor: 3, MaxInterval: time.Hour, Jitter: retry.None, MaxElapsed: retry.None}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestValidateNamesTheBadField(t *testing.T) {
	t.Parallel()
	for _, p := range []retry.Policy{{}, retry.Default(), {Factor: 1, Jitter: 1}, {Jitter: retry.None}} {
		if err := p.Validate(); err != nil {
			t.Errorf("%+v: %v", p, err)
		}
	}
	for field, policies := range map[string][]retry.Policy{
		"initial":  {{Initial: retry.None}},
		"factor":   {{Factor: 0.5}, {Factor: math.NaN()}, {Factor: math.Inf(1)}},
		"interval": {{MaxInterval: -time.Second}},
		"jitter":   {{Jitter: 1.1}, {Jitter: -0.5}, {Jitter: math.NaN()}},
		"elapsed":  {{MaxElapsed: -time.Second}},
	} {
		for _, p := range policies {
			if err := p.Validate(); err == nil || !strings.Contains(err.Error(), field) {
				t.Errorf("%+v: %v, want an error that names the %s", p, err, field)
			}
		}
	}
}
