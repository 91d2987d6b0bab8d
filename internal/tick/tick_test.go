package tick_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/internal/tick"
)

func parse(t rapid.TB, expression, zone string) *tick.Schedule {
	t.Helper()
	s, err := tick.Parse(expression, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTicksAreRightAcrossClockChanges(t *testing.T) {
	t.Parallel()
	const layout = "2006-01-02 15:04 -0700"
	for _, c := range []struct {
		expression, zone string
		ticks            []string // the first is where the search starts
	}{
		{"30 2 * * *", "America/New_York", []string{"2026-03-07 02:30 -0500", "2026-03-08 03:00 -0400", "2026-03-09 02:30 -0400"}},
		{"30 1 * * *", "America/New_York", []string{"2026-10-31 01:30 -0400", "2026-11-01 01:30 -0400", "2026-11-02 01:30 -0500"}},
		{"30 * * * *", "America/New_York", []string{"2026-11-01 00:30 -0400", "2026-11-01 01:30 -0400", "2026-11-01 01:30 -0500", "2026-11-01 02:30 -0500"}},
		{"30 * * * *", "America/New_York", []string{"2026-03-08 01:30 -0500", "2026-03-08 03:30 -0400"}},
		{"@daily", "Africa/Cairo", []string{"2026-04-23 00:00 +0200", "2026-04-24 01:00 +0300", "2026-04-25 00:00 +0300"}},
		{"30 23 * * *", "Africa/Cairo", []string{"2026-10-28 23:30 +0300", "2026-10-29 23:30 +0300", "2026-10-30 23:30 +0200"}},
		{"15 2 * * *", "Australia/Lord_Howe", []string{"2026-10-03 02:15 +1030", "2026-10-04 02:30 +1100", "2026-10-05 02:15 +1100"}},
		{"45 1 * * *", "Australia/Lord_Howe", []string{"2026-04-04 01:45 +1100", "2026-04-05 01:45 +1100", "2026-04-06 01:45 +1030"}},
		{"0 9 13 * FRI", "", []string{"2027-01-02 00:00 +0000", "2027-01-08 09:00 +0000", "2027-01-13 09:00 +0000"}},
		{"0 0 29 2 *", "America/New_York", []string{"2096-02-29 00:00 -0500", "2104-02-29 00:00 -0500"}},
		{"@every 1d", "", []string{"2027-01-02 00:07 +0000", "2027-01-03 00:00 +0000", "2027-01-04 00:00 +0000"}},
		{"@every 90m", "", []string{"2027-01-02 00:07 +0000", "2027-01-02 01:30 +0000", "2027-01-02 03:00 +0000"}},
	} {
		at, _ := time.Parse(layout, c.ticks[0])
		for _, want := range c.ticks[1:] {
			if at = parse(t, c.expression, c.zone).Next(at); at.Format(layout) != want {
				t.Errorf("%q in %s: got %s, want %s", c.expression, c.zone, at.Format(layout), want)
			}
		}
	}
}

func TestADailyJobRunsOnceEveryDayOfTheYear(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"America/New_York", "Africa/Cairo", "Australia/Lord_Howe", "Europe/Dublin"}).Draw(t, "zone")
		s := parse(t, fmt.Sprintf("%d %d * * *", rapid.IntRange(0, 59).Draw(t, "minute"), rapid.SampledFrom([]int{0, 1, 2, 3, 23}).Draw(t, "hour")), zone)
		at := s.Next(time.Date(rapid.IntRange(2024, 2045).Draw(t, "year"), 1, 1, 0, 0, 0, 0, time.UTC))
		for range 400 {
			next := s.Next(at)
			year, month, day := at.Date()
			if next.YearDay() != time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC).YearDay() || !s.Next(next.Add(-time.Millisecond)).Equal(next) {
				t.Fatalf("%s follows %s", next, at)
			}
			at = next
		}
	})
}

func TestLatestFindsTheLastTicksOfALongDowntime(t *testing.T) {
	t.Parallel()
	s, until := parse(t, "*/2 * * * * *", ""), time.Unix(1800000000, 0)
	want := []time.Time{until.Add(-4 * time.Second), until.Add(-2 * time.Second), until}
	if got := s.Latest(until.AddDate(-20, 0, 0), until, 3); !slices.EqualFunc(got, want, time.Time.Equal) {
		t.Errorf("got %v", got)
	}
	if got := s.Latest(want[0], until, 9); !slices.EqualFunc(got, want[1:], time.Time.Equal) {
		t.Errorf("got %v", got)
	}
}

func TestABadScheduleIsRefusedByName(t *testing.T) {
	t.Parallel()
	for want, c := range map[string][2]string{
		"never fires":   {"0 0 30 2 *", ""},
		`"61 * * * *"`:  {"61 * * * *", ""},
		`""`:            {"", ""},
		"Mars/Olympus":  {"@daily", "Mars/Olympus"},
		"can differ":    {"@daily", "Local"},
		"names a time":  {"TZ=UTC @daily", ""},
		`"@every 10ms"`: {"@every 10ms", ""},
		`"@triggered"`:  {"@triggered", ""},
	} {
		if _, err := tick.Parse(c[0], c[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", c, err, want)
		}
	}
}
