package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var limitScript = writeScript("limit")

// Limits bound what a queue hands out, over all workers. Zero is no limit.
type Limits struct {
	Rate                int
	Per                 time.Duration
	Concurrency, PerKey int
}

// values is the form that lua/features/limit.lua takes.
func (l Limits) values() []any {
	values := []any{"", "", ""}
	if l.Rate > 0 {
		values[0] = fmt.Sprintf("%d/%d", l.Rate, Millis(l.Per))
	}
	if l.Concurrency > 0 {
		values[1] = strconv.Itoa(l.Concurrency)
	}
	if l.PerKey > 0 {
		values[2] = strconv.Itoa(l.PerKey)
	}
	return values
}

// limits reads the limits from the notes of a queue's meta hash.
func (r reply) limits() Limits {
	count, window, _ := strings.Cut(r.text("rate"), "/")
	return Limits{
		Rate: int(integer(count)), Per: time.Duration(integer(window)) * time.Millisecond,
		Concurrency: int(r.number("concurrency")), PerKey: int(r.number("per_key")),
	}
}

// SetLimits replaces the queue's limits.
func (q *Queue) SetLimits(ctx context.Context, limits Limits) error {
	_, err := q.write(ctx, limitScript, args{}.add("limits", limits.values()...))
	return err
}

// UpdateLimits sets those of the limits that differ from old.
func (q *Queue) UpdateLimits(ctx context.Context, old, limits Limits) error {
	values := limits.values()
	for i, value := range old.values() {
		if values[i] == value {
			values[i] = "="
		}
	}
	_, err := q.write(ctx, limitScript, args{}.add("limits", values...))
	return err
}

// Declare makes the lease's first call bring the limits of a worker that started
// at the given time, so that they hold before it claims anything.
func (l *Lease) Declare(limits Limits, started int64) {
	l.declared = append(limits.values(), started)
}
