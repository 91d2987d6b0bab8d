package worker

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/internal/tick"
	"github.com/reboundq/rebound/queue"
)

// NoCatchUp is the [Cron.CatchUp] that drops every tick that was missed.
const NoCatchUp = -1

const (
	maxCatchUp = 1000
	tickHeader = "rebound-tick"
)

// Cron enqueues a task on a schedule. Any number of workers may declare the same
// one, and each tick makes one task.
type Cron struct {
	// Name identifies the schedule in its task's queue, across deploys. The
	// default is the task's kind.
	Name string
	// Schedule is five crontab fields, or six with the seconds first, or a word
	// such as @daily or "@every 10m".
	Schedule string
	// Zone is an IANA time zone, such as Europe/Paris. The default is UTC.
	Zone string
	// Task is what to enqueue. Its handler finds the tick in [Attempt.Tick].
	Task queue.Task
	// CatchUp is how many of the latest ticks to fire when all workers were down
	// for them: by default 1, at most 1000, or [NoCatchUp].
	CatchUp int
	// SkipIfLive skips a tick while an earlier one's task is neither done nor dead.
	SkipIfLive bool
}

// schedule is a checked Cron.
type schedule struct {
	Cron
	ticks *tick.Schedule
	form  string
}

// Schedule declares a cron schedule, which fires while this worker runs. Call it
// before [Worker.Run], which returns any mistake made here.
//
// If workers declare one name in different ways, as in a rolling deploy, the one
// that started last decides.
func (w *Worker) Schedule(c Cron) {
	c.Name, c.Zone, c.CatchUp = cmp.Or(c.Name, c.Task.Kind()), cmp.Or(c.Zone, "UTC"), cmp.Or(c.CatchUp, 1)
	w.setUp(fmt.Sprintf("the cron schedule %q", c.Name), func() error {
		s, err := c.check()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(w.schedules, func(other *schedule) bool {
			return other.Name == c.Name && other.Task.Queue() == c.Task.Queue()
		}) {
			return errors.New("it is declared twice (give each a name of its own)")
		}
		w.schedules = append(w.schedules, s)
		return nil
	})
}

func (c Cron) check() (*schedule, error) {
	s := &schedule{Cron: c}
	task := s.taskAt(time.Unix(0, 0))
	if err := cmp.Or(task.Err(), spec.CheckName("name", c.Name)); err != nil {
		return nil, err
	}
	settings := sealed.Open(task)
	switch {
	case settings.GivenID != "" || settings.At != 0:
		return nil, errors.New("queue.ID and queue.At have no meaning for a task that repeats")
	case c.CatchUp < NoCatchUp || c.CatchUp > maxCatchUp:
		return nil, fmt.Errorf("the catch-up is %d, and the limit is %d", c.CatchUp, maxCatchUp)
	}
	form := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %t %q %+v", c.Schedule, c.Zone, c.CatchUp, c.SkipIfLive, task.Payload(), *settings))
	s.form = fmt.Sprintf("%.16x", form)
	var err error
	s.ticks, err = tick.Parse(c.Schedule, c.Zone)
	return s, err
}

func (s *schedule) taskAt(at time.Time) queue.Task {
	return s.Task.With(queue.Header(tickHeader, at.Format(time.RFC3339Nano)))
}

func (s *schedule) encode(st *store.Store, at time.Time) store.Encoded {
	task := s.taskAt(at)
	settings := *sealed.Open(task)
	if s.SkipIfLive && settings.Unique == "" { // a task's own key does the same
		settings.Unique, settings.UniqueFor = fmt.Sprintf("cron:%.32x", sha256.Sum256([]byte(s.Name))), 0
	}
	_, encoded := settings.Encode(st, string(task.Payload()))
	return encoded
}

// Tick returns the cron tick that the task serves, with the offset of the
// schedule's zone, or the zero time if no schedule made it.
func (a *Attempt) Tick() time.Time {
	if text, ok := a.Headers[tickHeader]; ok {
		at, _ := time.Parse(time.RFC3339Nano, text) // the zero time, for a header that someone else set
		return at
	}
	return time.Time{}
}
