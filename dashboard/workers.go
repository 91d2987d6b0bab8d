package dashboard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reboundq/rebound/queue"
)

const tasksShown = 5

// process is one worker, over all the queues that it serves.
type process struct {
	Name      string
	StartedAt time.Time
	Lapsed    bool
	// Held may be more than Slots, since a worker reads a little ahead.
	Slots, Held   int
	Queues, Kinds []string
	// Tasks are the first few that it holds.
	Tasks []queue.Info
	// Elsewhere names the queues, beyond those of the page, whose tasks it holds.
	Elsewhere []string
}

func (p process) is(w queue.WorkerInfo) bool {
	return p.Name == w.Name && p.StartedAt.Equal(w.StartedAt)
}

// Listed returns the tasks that the workers page shows.
func (p process) Listed() []queue.Info { return p.Tasks[:min(len(p.Tasks), tasksShown)] }

// Unlisted is how many more it holds.
func (p process) Unlisted() int { return p.Held - len(p.Listed()) }

// Doing names the kinds of its Tasks.
func (p process) Doing() (kinds []string) {
	for _, task := range p.Tasks {
		kinds = append(kinds, task.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// processes joins the entries that one worker has in each of its queues.
func processes(workers []queue.WorkerInfo) (all []process) {
	slices.SortStableFunc(workers, func(a, b queue.WorkerInfo) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.StartedAt.Compare(b.StartedAt))
	})
	for _, w := range workers {
		if last := len(all) - 1; last < 0 || !all[last].is(w) {
			all = append(all, process{Name: w.Name, StartedAt: w.StartedAt, Slots: w.Concurrency, Kinds: w.Kinds})
		}
		p := &all[len(all)-1]
		p.Lapsed, p.Held = p.Lapsed || w.Lapsed, p.Held+w.Running
		p.Queues, p.Tasks = append(p.Queues, w.Queue), append(p.Tasks, w.Tasks...)
	}
	return all
}

func (s *server) workers(r *request) (any, error) {
	r.Live = true
	return begin(r, func(ctx context.Context) ([]process, error) {
		workers, err := s.queue.Workers(ctx)
		return processes(workers), err
	})(), nil
}

// addOtherWork adds to workers of the surveyed queues what they hold in the rest,
// since a worker's slots serve all its queues.
func (s *server) addOtherWork(ctx context.Context, workers []process, all, surveyed []queue.Stats) error {
	if len(workers) == 0 || len(surveyed) == len(all) {
		return nil
	}
	var busy []string
	for _, q := range all {
		if q.Running > 0 && !slices.ContainsFunc(surveyed, func(other queue.Stats) bool { return other.Queue == q.Queue }) {
			busy = append(busy, q.Queue)
		}
	}
	if busy == nil {
		return nil
	}
	entries, err := s.queue.Workers(ctx, busy...)
	for _, w := range entries {
		if i := slices.IndexFunc(workers, func(p process) bool { return p.is(w) }); i >= 0 && w.Running > 0 {
			workers[i].Held += w.Running
			workers[i].Elsewhere = append(workers[i].Elsewhere, w.Queue)
		}
	}
	return err
}
