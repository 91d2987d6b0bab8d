package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reboundq/rebound/queue"
)

// window is the stretch of time that charts cover, in buckets that end with the
// one now filling.
type window struct {
	Name, Start, Middle string
	// Unit is what one bucket covers.
	Unit    string
	step    time.Duration
	buckets int
}

var (
	lastHour = window{"hour", "1h ago", "30m ago", "minute", time.Minute, 60}
	lastDay  = window{"day", "24h ago", "12h ago", "20 minutes", 20 * time.Minute, 72}
)

func windowOf(r *request) window {
	if r.Query.Get("range") == lastDay.Name {
		return lastDay
	}
	return lastHour
}

// start returns when bucket i begins.
func (w window) start(i int, now time.Time) time.Time {
	return now.Truncate(w.step).Add(-time.Duration(w.buckets-1-i) * w.step)
}

func (w window) fill(minutes []queue.Minute, now time.Time) []queue.Totals {
	buckets, first := make([]queue.Totals, w.buckets), w.start(0, now)
	for _, m := range minutes {
		if !m.Start.Before(first) {
			// The minute may have turned since now was read.
			i := min(int(m.Start.Sub(first)/w.step), w.buckets-1)
			buckets[i] = sum(buckets[i], m.Totals)
		}
	}
	return buckets
}

func sum(all ...queue.Totals) (t queue.Totals) {
	for _, one := range all {
		t.Succeeded += one.Succeeded
		t.Retried += one.Retried
		t.Died += one.Died
	}
	return t
}

// retryShare is the percentage of attempts that ended in a retry.
func retryShare(t queue.Totals) float64 {
	return 100 * float64(t.Retried) / float64(max(t.Succeeded+t.Retried+t.Died, 1))
}

// chart is one outcome over a window. It is drawn one unit wide for each bucket,
// and chartHeight high.
type chart struct {
	Title string
	// Outcome is also its CSS class.
	Outcome string
	// Headline and Note sum up the whole window.
	Headline, Note string
	Total          int64
	Window         window
	counts         []int64
	top            float64
	now            time.Time
}

const chartHeight = 100

// charts returns those of throughput, retries and deaths.
func (w window) charts(minutes []queue.Minute, now time.Time) []chart {
	buckets := w.fill(minutes, now)
	all := sum(buckets...)
	draw := func(title, outcome, headline, note string, pick func(queue.Totals) int64) chart {
		c := chart{Title: title, Outcome: outcome, Headline: headline, Note: note, Total: pick(all), Window: w, now: now}
		for _, b := range buckets {
			c.counts = append(c.counts, pick(b))
		}
		c.top = roundUp(slices.Max(c.counts))
		return c
	}
	return []chart{
		draw("Throughput", "succeeded", number(all.Succeeded), "succeeded",
			func(t queue.Totals) int64 { return t.Succeeded }),
		draw("Retry rate", "retried", fmt.Sprintf("%.1f%%", retryShare(all)), "of attempts, "+number(all.Retried)+" retried",
			func(t queue.Totals) int64 { return t.Retried }),
		draw("Deaths", "died", number(all.Died), "went dead",
			func(t queue.Totals) int64 { return t.Died }),
	}
}

// roundUp returns the top of an axis that holds n and has a whole, round middle.
func roundUp(n int64) float64 {
	for scale := 1.0; ; scale *= 10 {
		for _, top := range []float64{2, 4, 6, 8, 10, 12, 16} {
			if top*scale >= float64(n) {
				return top * scale
			}
		}
	}
}

// Axis returns the labels of the scale, from the top.
func (c chart) Axis() []string { return []string{brief(c.top), brief(c.top / 2), "0"} }

// Width is the number of buckets.
func (c chart) Width() int { return len(c.counts) }

// Path returns the SVG path of the bars. A bucket that holds anything is visible.
func (c chart) Path() string {
	const least = 2
	var path strings.Builder
	for i, n := range c.counts {
		if n > 0 {
			height := math.Max(least, chartHeight*float64(n)/c.top)
			fmt.Fprintf(&path, "M%d.12 %dv-%.1fh.76V%dz", i, chartHeight, height, chartHeight)
		}
	}
	return path.String()
}

// Labels describes each bucket, for the pointer.
func (c chart) Labels() []string {
	labels := make([]string, len(c.counts))
	for i, n := range c.counts {
		labels[i] = fmt.Sprintf("%s %s, %s UTC", number(n), c.Outcome, c.Window.start(i, c.now).UTC().Format("15:04"))
	}
	return labels
}
