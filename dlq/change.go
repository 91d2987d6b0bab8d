package dlq

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reboundq/rebound/internal/cause"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Options are what every change to dead tasks takes. The zero value changes all
// that the filter selects, at once.
type Options struct {
	// DryRun counts what would be changed, and changes nothing. It does not foresee
	// what Redis refuses, such as a unique task whose twin is live.
	DryRun bool
	// Limit is the most tasks to change, oldest first in each queue. 0 is no limit.
	Limit int
	// Confirm, if set, is told how many tasks are about to change, unless none
	// is. Its error stops the change. Tasks that die meanwhile are left out.
	Confirm func(total int) error
	// Progress, if set, is told after each call how many have changed so far.
	Progress func(done int)
}

// Result says what a change did. It is right even when there is an error too,
// but for one call's tasks after a [queue.ErrUnknownOutcome].
type Result struct {
	// Done is how many tasks were changed, or in a dry run, would be.
	Done int
	// Skipped is how many were left as they are, and Skips says why.
	Skipped int
	Skips   []Skip
}

// Skip is some tasks that were left alone for one reason.
type Skip struct {
	// Why is the reason, with a "*" for each variable part if it differs among them.
	Why   string `json:"why"`
	Count int    `json:"count"`
	// IDs holds the first ten.
	IDs []string `json:"ids"`

	cause string
}

const (
	skipIDs  = 10
	maxSkips = 50
)

func (r *Result) skip(id string, why error) {
	r.Skipped++
	text := why.Error()
	group := cause.ID(text)
	i := slices.IndexFunc(r.Skips, func(s Skip) bool { return s.cause == group })
	if i < 0 {
		if i = min(len(r.Skips), maxSkips); i == maxSkips {
			text, group = "other reasons", ""
		}
		if i == len(r.Skips) {
			r.Skips = append(r.Skips, Skip{Why: text, cause: group})
		}
	}
	s := &r.Skips[i]
	if s.Why != text {
		s.Why = cause.Fold(text)
	}
	if s.Count++; len(s.IDs) < skipIDs {
		s.IDs = append(s.IDs, id)
	}
}

// errLimit ends a walk that has changed as many tasks as it may.
var errLimit = errors.New("the limit is reached")

// job is one change to a selection.
type job struct {
	*selection
	Options
	result Result
}

// start selects the tasks and asks for confirmation.
func (c *Client) start(ctx context.Context, f queue.Filter, o Options) (*job, error) {
	if o.Limit < 0 {
		return nil, fmt.Errorf("the limit is %d; it must not be negative", o.Limit)
	}
	if err := sealed.Tools(c.queue).CheckDeliberate(f); err != nil {
		return nil, err
	}
	s, err := c.selectDead(ctx, f)
	if err == nil {
		err = s.checkUnambiguous()
	}
	if err != nil {
		return nil, err
	}
	j := &job{selection: s, Options: o}
	if err := j.skipUnselected(ctx); err != nil || o.Confirm == nil || o.DryRun {
		return j, err
	}
	total, err := s.count(ctx)
	if err != nil || total == 0 {
		return j, err
	}
	j.Limit = j.room(total)
	if err := o.Confirm(j.Limit); err != nil {
		return j, err
	}
	return j, j.checkNoImport(ctx)
}

// checkNoImport refuses to go on after an import, whose tasks bear their old times
// of death and so would pass for some of those that were counted.
func (j *job) checkNoImport(ctx context.Context) error {
	for _, p := range j.parts {
		census, err := p.CountDead(ctx, p.span.Min)
		if err != nil {
			return err
		}
		if census.Imports != p.census.Imports {
			return fmt.Errorf("tasks were imported into queue %q since the count, so nothing was changed (try again)", p.Name())
		}
	}
	return nil
}

// skipUnselected accounts for the ids in the filter that will not be changed.
func (j *job) skipUnselected(ctx context.Context) error {
	if j.filter.IDs == nil {
		return nil
	}
	left := maps.Clone(j.absent)
	for _, id := range j.filter.IDs {
		if left[id] == nil {
			left[id] = errNoMatch
		}
	}
	err := j.each(ctx, store.RecordOnly, func(_ *part, tasks []*store.Entry) error {
		for _, t := range tasks {
			delete(left, t.ID())
		}
		return nil
	})
	for _, id := range slices.Sorted(maps.Keys(left)) {
		j.result.skip(id, left[id])
	}
	return err
}

// room is how many of n more tasks the limit allows.
func (j *job) room(n int) int {
	if j.Limit == 0 {
		return n
	}
	return min(n, j.Limit-j.result.Done)
}

// run passes the selected tasks to step, which handles some from the start of
// each batch and says how many.
func (j *job) run(ctx context.Context, depth store.Depth, step func(*part, []*store.Entry) (int, error)) (Result, error) {
	err := j.each(ctx, depth, func(p *part, tasks []*store.Entry) error {
		for len(tasks) > 0 {
			n, err := step(p, tasks[:j.room(len(tasks))])
			if err != nil {
				return err
			}
			if tasks = tasks[n:]; j.room(1) == 0 {
				return errLimit
			}
		}
		return nil
	})
	if errors.Is(err, errLimit) {
		err = nil
	}
	return j.result, err
}

// write makes one call and records what it did to tasks. Once it is sent it is
// waited for even if ctx ends, so that the result stays exact.
func (j *job) write(ctx context.Context, tasks []*store.Entry, call func(context.Context) (store.Change, error)) (store.Change, error) {
	if err := ctx.Err(); err != nil {
		return store.Change{}, err
	}
	change := store.Change{Count: len(tasks)}
	var err error
	if !j.DryRun {
		change, err = call(context.WithoutCancel(ctx))
	}
	j.result.Done += change.Count
	for _, t := range tasks {
		if why := change.Refused[t.Ref]; why != nil {
			j.result.skip(t.ID(), why)
		}
	}
	if j.Progress != nil {
		j.Progress(j.result.Done)
	}
	return change, err
}

// Purge deletes the dead tasks that the filter selects, for good. It works on a
// full Redis.
func (c *Client) Purge(ctx context.Context, f queue.Filter, o Options) (Result, error) {
	j, err := c.start(ctx, f, o)
	if err != nil {
		return Result{}, err
	}
	result, err := j.run(ctx, store.RecordOnly, func(p *part, tasks []*store.Entry) (int, error) {
		_, err := j.write(ctx, tasks, func(ctx context.Context) (store.Change, error) {
			return p.Purge(ctx, tasks, p.before())
		})
		return len(tasks), err
	})
	// A purged step fails its flow, which may lie in a queue that no worker serves.
	for _, p := range j.parts {
		if err == nil && !o.DryRun {
			err = p.Relay(ctx)
		}
	}
	return result, err
}
