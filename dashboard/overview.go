package dashboard

import (
	"cmp"
	"context"
	"slices"

	"github.com/reboundq/rebound/queue"
)

// How many workers and breakers the overview lists.
const workersShown, breakersShown = 6, 6

// survey is how some queues are doing.
type survey struct {
	Window   window
	Problems []problem
	// Charts add up all the queues.
	Charts  []chart
	Queues  []queueSurvey
	Workers []process
	// Breakers are those that are not closed, by the number of tasks that they hold.
	Breakers []queue.BreakerInfo
}

type queueSurvey struct {
	queue.Stats
	Charts []chart
	// Severity is that of the queue's worst problem.
	Severity  severity
	minutes   []queue.Minute
	workers   []queue.WorkerInfo
	breakers  []queue.BreakerInfo
	unhandled []queue.Unhandled
}

// served reports whether the queue has a live worker.
func (q queueSurvey) served() bool {
	return slices.ContainsFunc(q.workers, func(w queue.WorkerInfo) bool { return !w.Lapsed })
}

// FirstWorkers returns those that fit on the overview.
func (s survey) FirstWorkers() []process { return s.Workers[:min(len(s.Workers), workersShown)] }

// FirstBreakers returns those that fit on the overview.
func (s survey) FirstBreakers() []queue.BreakerInfo {
	return s.Breakers[:min(len(s.Breakers), breakersShown)]
}

func (s *server) overview(r *request) (any, error) {
	r.Live = true
	return s.survey(r, r.Queues), nil
}

func (s *server) survey(r *request, stats []queue.Stats) part[survey] {
	v := survey{Window: windowOf(r)}
	return begin(r, func(ctx context.Context) (survey, error) {
		var minutes []queue.Minute
		var workers []queue.WorkerInfo
		v.Problems = s.memoryProblems(ctx)
		for _, one := range stats {
			q, err := s.surveyQueue(ctx, one)
			if err != nil {
				return v, err
			}
			problems := q.problems(r.Now)
			for _, p := range problems {
				q.Severity = max(q.Severity, p.Severity)
			}
			q.Charts = v.Window.charts(q.minutes, r.Now)
			v.Queues, v.Problems = append(v.Queues, q), append(v.Problems, problems...)
			minutes, workers = append(minutes, q.minutes...), append(workers, q.workers...)
			v.Breakers = append(v.Breakers, q.breakers...)
		}
		slices.SortStableFunc(v.Problems, func(a, b problem) int { return int(b.Severity - a.Severity) })
		slices.SortStableFunc(v.Breakers, func(a, b queue.BreakerInfo) int { return cmp.Compare(b.Waiting, a.Waiting) })
		v.Charts, v.Workers = v.Window.charts(minutes, r.Now), processes(workers)
		return v, s.addOtherWork(ctx, v.Workers, r.Queues, stats)
	})()
}

func (s *server) surveyQueue(ctx context.Context, stats queue.Stats) (q queueSurvey, err error) {
	q.Stats = stats
	if q.minutes, err = s.queue.Minutes(ctx, q.Queue); err != nil {
		return q, err
	}
	if q.breakers, err = s.queue.Breakers(ctx, q.Queue); err != nil {
		return q, err
	}
	if q.workers, err = s.queue.Workers(ctx, q.Queue); err == nil && q.served() && q.Ready+q.Scheduled > 0 {
		q.unhandled, err = s.queue.Unhandled(ctx, q.Queue, q.workers)
	}
	return q, err
}
