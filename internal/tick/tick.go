// Package tick says when a cron schedule fires, in a time zone and across its
// clock changes. The cron library reads the expression and finds wall-clock
// times. This package places those on the real time line.
package tick

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/reboundq/rebound/internal/duration"
)

// As in every crontab, a day of the month and a day of the week each suffice.
var parser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.DowOrDom | cron.Extended).WithMaxSearchYears(9) // 29 February can be 8 years off

// Schedule is a parsed expression in a zone.
type Schedule struct {
	every time.Duration
	wall  *cron.SpecSchedule
	zone  *time.Location
}

// Parse reads an expression for an IANA zone, or for UTC if zone is empty.
func Parse(expression, zone string) (*Schedule, error) {
	if zone == "Local" {
		return nil, errors.New(`the time zone "Local" can differ between workers: name one, such as Europe/Paris`)
	}
	location, err := time.LoadLocation(cmp.Or(zone, "UTC"))
	if err != nil {
		return nil, fmt.Errorf("%w (name an IANA zone, such as Europe/Paris)", err)
	}
	if strings.Contains(expression, "TZ=") {
		return nil, fmt.Errorf("the schedule %q names a time zone, which has a setting of its own", expression)
	}
	parsed, err := parse(strings.TrimSpace(expression))
	if err != nil {
		return nil, fmt.Errorf("the schedule %q: %w", expression, err)
	}
	s := &Schedule{zone: location}
	switch parsed := parsed.(type) {
	case cron.ConstantDelaySchedule:
		s.every = parsed.Delay
	case *cron.SpecSchedule:
		s.wall, parsed.Location = parsed, time.UTC
	}
	if s.every <= 0 && (s.wall == nil || s.wall.Next(time.Unix(0, 0).UTC()).IsZero()) {
		return nil, fmt.Errorf("the schedule %q never fires", expression)
	}
	return s, nil
}

// parse lets an interval have days, which the cron library does not know.
func parse(expression string) (cron.Schedule, error) {
	if interval, ok := strings.CutPrefix(expression, "@every "); ok {
		every, err := duration.Parse(strings.TrimSpace(interval))
		if err != nil {
			return nil, err
		}
		expression = "@every " + every.String()
	}
	return parser.Parse(expression)
}

// Next returns the first tick after the given time.
//
// An interval counts from the Unix epoch, so that all workers agree on it. A
// schedule for every hour follows the real clock. One that names its hours fires
// once for each: at the end of the gap for an hour that is skipped, and the first
// time round for one that is repeated.
func (s *Schedule) Next(after time.Time) time.Time {
	if s.every > 0 {
		step := s.every.Milliseconds()
		return time.UnixMilli((after.UnixMilli()/step + 1) * step).In(s.zone)
	}
	namesHours := bits.OnesCount64(s.wall.Hour&(1<<24-1)) < 24
	for within := after; ; {
		start, end := within.In(s.zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) {
			// Where a zone goes by rule, Go ends a leap year's last period a day early.
			end = within.Add(time.Hour)
		}
		offset := s.offset(within)
		next := s.wall.Next(after.UTC().Add(offset)).Add(-offset).In(s.zone)
		switch {
		case namesHours && !start.IsZero() && next.Before(start.Add(s.offset(start.Add(-1))-offset)):
			after = next
		case end.IsZero() || next.Before(end):
			return next
		case namesHours && next.Before(end.Add(s.offset(end)-offset)):
			return end
		default:
			after, within = end.Add(-1), end
		}
	}
}

func (s *Schedule) offset(at time.Time) time.Duration {
	_, seconds := at.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// Latest returns the last n ticks that are later than after and no later than
// until, oldest first. Its cost does not grow with the time between them.
func (s *Schedule) Latest(after, until time.Time, n int) []time.Time {
	for window := time.Second; n > 0; window *= 2 {
		from := until.Add(-window)
		whole := !from.After(after)
		if whole {
			from = after
		}
		var ticks []time.Time
		for t := s.Next(from); !t.After(until); t = s.Next(t) {
			ticks = append(ticks, t)
		}
		if whole || len(ticks) >= n {
			return ticks[max(len(ticks)-n, 0):]
		}
	}
	return nil
}
