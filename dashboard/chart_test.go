package dashboard

import (
	"testing"
	"time"

	"github.com/reboundq/rebound/queue"
)

func TestAChartPutsEachMinuteInItsBucket(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 31, 9, 45, 30, 0, time.UTC)
	minute := func(ago int, t queue.Totals) queue.Minute {
		return queue.Minute{Start: now.Truncate(time.Minute).Add(-time.Duration(ago) * time.Minute), Totals: t}
	}
	history := []queue.Minute{
		minute(2000, queue.Totals{Succeeded: 5000}), minute(60, queue.Totals{Succeeded: 1000}), minute(59, queue.Totals{Succeeded: 60}),
		minute(5, queue.Totals{Succeeded: 10, Retried: 25}), minute(0, queue.Totals{Succeeded: 2, Died: 3}),
	}
	hour, day := lastHour.charts(history, now), lastDay.charts(history, now)
	for _, c := range [][2]string{
		{hour[0].Headline, "72"}, {hour[1].Headline, "25.0%"}, {hour[2].Headline, "3"}, {day[0].Headline, "1,072"},
		{hour[0].Labels()[0], "60 succeeded, 08:46 UTC"}, {hour[0].Labels()[59], "2 succeeded, 09:45 UTC"},
		{day[0].Labels()[71], "12 succeeded, 09:40 UTC"}, {day[0].Axis()[0], "1.2k"},
		{hour[2].Path(), "M59.12 100v-75.0h.76V100z"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAnOldBacklogAndAHighRetryRateAreProblems(t *testing.T) {
	t.Parallel()
	now := time.Now()
	q := queueSurvey{
		Queue: "mail", Ready: 1, OldestReady: oldBacklog - time.Second,
		workers: []queue.WorkerInfo{{Name: "up"}},
		minutes: []queue.Minute{{Start: now.Add(-time.Hour), Retried: 900}, {Start: now, Succeeded: 81, Retried: 19}},
	}
	if found := q.problems(now); found != nil {
		t.Errorf("just under the thresholds: %v", found)
	}
	q.OldestReady, q.minutes[1].Retried = 6*time.Minute, 27
	found := q.problems(now)
	if len(found) != 2 || found[0].Text != "Its oldest ready task has waited 6m" || found[1].Text != "25% of recent attempts failed and were retried" {
		t.Errorf("over the thresholds: %v", found)
	}
}
