package queue_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

type listed struct {
	N   int
	Pad string
}

var listedKind = queue.NewKind[listed]("listed")

// pagedIDs reads a listing both ways, which must agree.
func pagedIDs(r *rig.Rig, state queue.State, f queue.Filter, limit int) []string {
	r.T.Helper()
	var whole, paged []string
	for task, err := range r.Tasks(r.T.Context(), state, f) {
		if err != nil || task.State != state || !strings.HasPrefix(string(task.Payload), `{"N":`) {
			r.T.Fatalf("listing %s: %+v, %v", state, task, err)
		}
		whole = append(whole, task.ID)
	}
	for cursor := ""; ; {
		page, err := r.TaskPage(r.T.Context(), state, f, cursor, limit)
		if err != nil {
			r.T.Fatal(err)
		}
		for _, task := range page.Tasks {
			paged = append(paged, task.ID)
		}
		if cursor = page.Next; cursor == "" {
			break
		}
	}
	if !slices.Equal(whole, paged) {
		r.T.Fatalf("listing %s: %v in one go and %v in pages", state, whole, paged)
	}
	return whole
}

func TestReadyAndScheduledTasksAreListedInTheirOrder(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		var ready, later []queue.Task
		for n := range 700 {
			ready = append(ready, listedKind.Task(listed{N: n}, queue.In([]string{"a", "b"}[n/600])))
		}
		start := r.Now()
		for n := range 9 {
			payload := listed{n, strings.Repeat("x", 300*n)}
			later = append(later, listedKind.Task(payload, queue.In(fmt.Sprint(n%3)), queue.At(start.Add(time.Duration(n+1)*time.Hour))))
		}
		for state, ids := range map[queue.State][]string{queue.Ready: r.Put(ready...), queue.Scheduled: r.Put(later...)} {
			if got := pagedIDs(r, state, queue.Filter{}, len(ids)/4); !slices.Equal(got, ids) {
				t.Errorf("%s: got %v, want %v", state, got, ids)
			}
			for _, f := range []queue.Filter{{Where: []string{"N=7"}}, {IDs: []string{ids[7], "none"}}} {
				if got := pagedIDs(r, state, f, 1); !slices.Equal(got, ids[7:8]) {
					t.Errorf("%s, %+v: got %v", state, f, got)
				}
			}
			if got := pagedIDs(r, queue.Retrying, queue.Filter{IDs: ids[:1]}, 1); got != nil {
				t.Errorf("a %s task is listed as retrying", state)
			}
		}
		if _, err := r.TaskPage(t.Context(), "redy", queue.Filter{}, "", 1); !errors.Is(err, queue.ErrBadFilter) {
			t.Errorf("a mistyped state: %v", err)
		}
	})
}

func TestRunningAndRetryingTasksAreListed(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		release := make(chan struct{})
		defer close(release)
		w := r.Worker(worker.Config{Name: "w1"})
		worker.Handle(w, listedKind, func(_ context.Context, job *worker.Job[listed]) error {
			if job.Payload.N == 0 {
				return retry.After(time.Hour, errors.New("busy"))
			}
			<-release
			return nil
		})
		ids := r.Put(listedKind.Task(listed{N: 0}), listedKind.Task(listed{N: 1}), listedKind.Task(listed{N: 2}))
		r.Start(w)
		r.Await(ids[0], queue.Retrying)
		r.Await(ids[2], queue.Running)
		if got := pagedIDs(r, queue.Running, queue.Filter{}, 1); !slices.Equal(got, ids[1:]) {
			t.Errorf("running: %v", got)
		}
		if got := pagedIDs(r, queue.Retrying, queue.Filter{Errors: []string{"busy"}}, 1); !slices.Equal(got, ids[:1]) {
			t.Errorf("retrying: %v", got)
		}
		if page, err := r.TaskPage(t.Context(), queue.Running, queue.Filter{IDs: ids[2:]}, "", 9); err != nil || len(page.Tasks) != 1 || page.Tasks[0].Worker != "w1" {
			t.Errorf("by id: %+v, %v", page, err)
		}
	})
}
