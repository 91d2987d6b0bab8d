package dashboard

import (
	"fmt"
	"time"

	"github.com/reboundq/rebound/queue"
)

// What the overview takes for trouble.
const (
	deathWindow = time.Hour
	oldBacklog  = 5 * time.Minute
	retryWindow = 5 * time.Minute
	// A retry rate is high from this percentage of attempts, given this many retries.
	highRetryShare, leastRetries = 20, 10
	// kindsShown is the most unhandled kinds that are named for one queue.
	kindsShown = 5
)

type severity int

const (
	fine severity = iota
	notice
	warning
	critical
)

// String is the severity's CSS class.
func (s severity) String() string { return [...]string{"fine", "notice", "warning", "critical"}[s] }

// problem is one answer to "is anything wrong?", with the page that tells more.
type problem struct {
	Severity severity
	// Subject is a queue's name, or Redis, which has no Link.
	Subject, Text, Link string
}

func (q queueSurvey) problems(now time.Time) (found []problem) {
	add := func(s severity, link, format string, args ...any) {
		found = append(found, problem{s, q.Queue, fmt.Sprintf(format, args...), link})
	}
	page := link("queue", "name", q.Queue)
	switch {
	case q.Paused:
		add(warning, page, "Paused, with %s ready", count(q.Ready, "task"))
	case !q.served() && q.Live() > 0:
		s := warning
		if q.Ready > 0 {
			s = critical
		}
		add(s, page, "No worker serves its %s", count(q.Live(), "task"))
	case q.OldestReady >= oldBacklog:
		add(warning, page, "Its oldest ready task has waited %s", span(q.OldestReady))
	}
	for _, u := range q.unhandled[:min(len(q.unhandled), kindsShown)] {
		add(critical, link("tasks", "state", string(u.State), "queue", q.Queue, "kind", u.Kind), "No worker handles its tasks of kind %s", u.Kind)
	}
	// Deaths that someone has replayed or purged need no more attention.
	if died := q.outcomesSince(now.Add(-deathWindow)).Died; died > 0 && q.Dead > 0 {
		add(critical, link("dead", "queue", q.Queue), "%s went dead in the last hour", count(died, "task"))
	} else if q.Dead > 0 {
		add(notice, link("dead", "queue", q.Queue), "%s from earlier", count(q.Dead, "dead task"))
	}
	if recent := q.outcomesSince(now.Add(-retryWindow)); recent.Retried >= leastRetries && retryShare(recent) >= highRetryShare {
		add(warning, link("tasks", "state", string(queue.Retrying), "queue", q.Queue), "%.0f%% of recent attempts failed and were retried", retryShare(recent))
	}
	var open, held int64
	for _, b := range q.breakers {
		if b.State == queue.BreakerOpen || b.State == queue.BreakerProbing {
			open, held = open+1, held+b.Waiting
		}
	}
	if open > 0 {
		add(critical, page+"#breakers", "%s open, holding %s", count(open, "breaker"), count(held, "task"))
	}
	for _, w := range q.workers {
		if w.Lapsed {
			add(warning, "workers", "Worker %s has gone silent with %s", w.Name, count(w.Running, "task"))
		}
	}
	return found
}

func (q queueSurvey) outcomesSince(start time.Time) (total queue.Totals) {
	for _, m := range q.minutes {
		if m.Start.Add(time.Minute).After(start) {
			total = sum(total, m.Totals)
		}
	}
	return total
}

// Worst is the severity of the first problem.
func (s survey) Worst() severity {
	if len(s.Problems) == 0 {
		return fine
	}
	return s.Problems[0].Severity
}

// Verdict is the headline over the problems.
func (s survey) Verdict() string {
	n := 0
	for _, p := range s.Problems {
		if p.Severity >= warning {
			n++
		}
	}
	switch n {
	case 0:
		return "All is well"
	case 1:
		return "1 thing needs attention"
	}
	return number(n) + " things need attention"
}
