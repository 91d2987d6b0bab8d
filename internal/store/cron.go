package store

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

var cronScript = writeScript("cron")

// Schedule is what Redis keeps of one cron schedule. Times are on its clock.
type Schedule struct {
	Name string `json:"-"`
	// stored is the entry as it was read, which a swap must still find.
	stored string

	Expression string `json:"expression"`
	Zone       string `json:"zone"`
	Kind       string `json:"kind"`
	// Form is a hash of the whole declaration. Only workers that have this form
	// fire the schedule.
	Form string `json:"form"`
	// Through is the time up to which ticks are dealt with, and Last the latest
	// tick that was fired.
	Through int64 `json:"through"`
	Last    int64 `json:"last,omitempty"`
	// Workers has, for each worker that declares this form, when its word lapses.
	Workers map[string]int64 `json:"workers"`
	// Started is when the last of them to start did.
	Started int64 `json:"started"`
	// Seen is when a worker last declared it.
	Seen int64 `json:"seen"`
}

// Declared reports whether a running worker declares the schedule.
func (s Schedule) Declared(now int64) bool {
	for _, until := range s.Workers {
		if until > now {
			return true
		}
	}
	return false
}

func parseSchedule(name, stored string) Schedule {
	s := Schedule{Name: name, stored: stored}
	_ = json.Unmarshal([]byte(stored), &s) // a missing or damaged entry is declared anew
	return s
}

// Schedules returns the queue's schedules.
func (q *Queue) Schedules(ctx context.Context) ([]Schedule, error) {
	var schedules []Schedule
	err := q.scanHash(ctx, q.key("cron"), func(name, stored string) {
		schedules = append(schedules, parseSchedule(name, stored))
	})
	slices.SortFunc(schedules, func(a, b Schedule) int { return strings.Compare(a.Name, b.Name) })
	return schedules, err
}

// Swap is what came of SwapSchedule.
type Swap struct {
	// Schedule is the entry as it now stands.
	Schedule
	// Done is false if another worker changed the entry first.
	Done bool
	// Refused has the tasks that a feature turned away, by ref.
	Refused map[string]error
}

// SwapSchedule stores a schedule that was read and then changed, and enqueues
// tasks with it, unless the entry has changed since. An empty Form removes it.
func (q *Queue) SwapSchedule(ctx context.Context, s Schedule, tasks []Encoded) (Swap, error) {
	var encoded []byte
	if s.Form != "" {
		encoded, _ = json.Marshal(s) // plain fields
	}
	r, err := q.write(ctx, cronScript, args{}.add("name", s.Name).add("old", s.stored).add("new", encoded).tasks(tasks))
	if stored, changed := r.note("entry"); changed || err != nil {
		return Swap{Schedule: parseSchedule(s.Name, stored)}, err
	}
	s.stored = string(encoded)
	return Swap{Schedule: s, Done: true, Refused: r.refusals()}, nil
}
