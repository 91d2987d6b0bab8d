package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reboundq/rebound/queue"
)

// Filter is the flags that select tasks.
type Filter struct {
	Queue  []string       `sep:"none" group:"Filter" placeholder:"NAME" help:"Only this queue (else every queue)."`
	Kind   []string       `sep:"none" group:"Filter" placeholder:"KIND" help:"Only this kind."`
	Key    []string       `sep:"none" group:"Filter" placeholder:"KEY" help:"Only tasks with this key."`
	Reason []queue.Reason `sep:"none" group:"Filter" placeholder:"REASON" help:"exhausted, permanent, elapsed, crashed, unknown-kind or undecodable."`
	Cause  []string       `sep:"none" group:"Filter" placeholder:"ID" help:"Only this cause, as dlq summary shows it."`
	Error  []string       `sep:"none" group:"Filter" placeholder:"TEXT" help:"The last error holds this text, in any letter case."`
	Since  Moment         `group:"Filter" placeholder:"TIME" help:"Died (if live: was enqueued) at or after this time, or this long ago, as in 2h."`
	Until  Moment         `group:"Filter" placeholder:"TIME" help:"Likewise, before this time."`
	Where  []string       `sep:"none" group:"Filter" placeholder:"PATH=VALUE" help:"The payload has this field, as in customer.id=42."`
}

// Build returns the filter for the flags and ids, or a usage error. An age such as
// 2h counts back from now.
func (f *Filter) Build(ids []string, now time.Time) (queue.Filter, error) {
	filter := queue.Filter{
		IDs: orNil(ids), Queues: orNil(f.Queue), Kinds: orNil(f.Kind), Keys: orNil(f.Key), Reasons: orNil(f.Reason),
		Causes: orNil(f.Cause), Errors: orNil(f.Error), Where: orNil(f.Where),
		Since: f.Since.at(now), Until: f.Until.at(now),
	}
	if err := filter.Validate(); err != nil {
		return filter, usageError{err}
	}
	return filter, nil
}

// With checks the filter, connects, and calls use with both. Ages count back on
// Redis's clock. It points out a queue that does not exist, which is often a typo.
func (f *Filter) With(ctx context.Context, app *App, ids []string, use func(*queue.Client, queue.Filter) error) error {
	if _, err := f.Build(ids, time.Now()); err != nil {
		return err
	}
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	filter, err := f.Build(ids, q.Now())
	if err != nil {
		return err
	}
	if err := NoteUnknownQueues(ctx, q, f.Queue...); err != nil {
		return err
	}
	return use(q, filter)
}

// NoteUnknownQueues says which of the names no producer or worker has used.
func NoteUnknownQueues(ctx context.Context, q *queue.Client, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	known, err := q.Queues(ctx)
	for _, name := range names {
		if err == nil && !slices.Contains(known, name) {
			Notef("note: no producer or worker has used a queue named %q", name)
		}
	}
	return err
}

// orNil is nil for a flag that was not used.
func orNil[T any](values []T) []T {
	if len(values) == 0 {
		return nil
	}
	return values
}

// Moment is a [Time], or a [Duration] before now.
type Moment struct {
	time Time
	ago  *Duration
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Moment) UnmarshalText(text []byte) error {
	if ago := new(Duration); ago.UnmarshalText(text) == nil {
		m.ago = ago
		return nil
	}
	if err := m.time.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or an age such as 2h or 7d", err)
	}
	if m.time.IsZero() {
		return fmt.Errorf("%q is the zero time, which stands for none", text)
	}
	return nil
}

func (m Moment) at(now time.Time) time.Time {
	if m.ago != nil {
		return now.Add(-m.ago.Duration)
	}
	return m.time.Time
}

// Rate is a number of tasks in a period, as in 100/s, 5/m, 1000/h or 20/10s.
type Rate struct {
	Count int
	Per   time.Duration
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Rate) UnmarshalText(text []byte) error {
	number, period, _ := strings.Cut(string(text), "/")
	period = cmp.Or(map[string]string{"s": "1s", "sec": "1s", "m": "1m", "min": "1m", "h": "1h", "d": "1d"}[period], period)
	var per Duration
	count, err := strconv.Atoi(number)
	if err != nil || count < 1 || per.UnmarshalText([]byte(period)) != nil || per.Duration == 0 {
		return fmt.Errorf("%q is not a rate such as 100/s, 5/m, 1000/h or 20/10s", text)
	}
	*r = Rate{count, per.Duration}
	return nil
}
