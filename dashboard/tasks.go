package dashboard

import (
	"cmp"
	"context"
	"slices"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// liveStates are those that the tasks page lists. The dead have a page of their own.
var liveStates = []queue.State{queue.Ready, queue.Running, queue.Scheduled, queue.Retrying, queue.Waiting}

type tasksPage struct {
	State  queue.State
	Search search
	// Depths count the tasks of the chosen queues, whatever else the search says.
	Depths []depth
	List   part[queue.Page]
	// first is set if List starts at the beginning.
	first bool
}

// Total counts all the tasks that the page selects, on this page and the next. It is
// 0 where that would take a scan.
func (p tasksPage) Total() int64 {
	switch {
	case !p.Search.Narrows():
		return p.Depths[slices.Index(liveStates, p.State)].Count
	case p.first && p.List.Value.Next == "":
		return int64(len(p.List.Value.Tasks))
	}
	return 0
}

// Noun is what one of those tasks is called.
func (p tasksPage) Noun() string {
	if p.Search.Narrows() {
		return "matching " + string(p.State) + " task"
	}
	return string(p.State) + " task"
}

// Scope names them all.
func (p tasksPage) Scope() string {
	if p.Total() == 0 {
		return "every " + p.Noun()
	}
	return count(p.Total(), p.Noun())
}

// hasDueTime reports whether a task in the state can be told to run now.
func hasDueTime(state queue.State) bool { return state == queue.Scheduled || state == queue.Retrying }

func parseState(text string) (queue.State, error) {
	if !slices.Contains(liveStates, queue.State(text)) {
		return "", badInput("the state %q is none of %s", text, liveStates)
	}
	return queue.State(text), nil
}

func (s *server) tasks(r *request) (any, error) {
	state, err := parseState(cmp.Or(r.Query.Get("state"), string(queue.Ready)))
	if err != nil {
		return nil, err
	}
	search, cursor := newSearch(r, nil), r.Query.Get("after")
	p := tasksPage{State: state, Search: search, Depths: depths(search.within(r.Queues))[:len(liveStates)], first: cursor == ""}
	if search.Err == nil {
		p.List = begin(r, func(ctx context.Context) (queue.Page, error) {
			return s.queue.TaskPage(ctx, state, search.Filter, cursor, pageSize)
		})()
	}
	return p, nil
}

// liveChange is an operation on live tasks, as the client applies it to a filter
// and the store to a batch.
type liveChange struct {
	did      string
	toFilter func(context.Context, queue.Filter, ...queue.State) (int, error)
	toBatch  func(*store.Queue, context.Context, []string) (int, error)
}

func (s *server) cancel(ctx context.Context, c *change) (string, error) {
	return s.changeLive(ctx, c, liveChange{"Cancelled", s.queue.Cancel, (*store.Queue).Cancel})
}

func (s *server) runNow(ctx context.Context, c *change) (string, error) {
	if state := queue.State(c.form.Get("state")); !hasDueTime(state) {
		return "", badInput("a task in the state %q has no due time to bring forward", state)
	}
	return s.changeLive(ctx, c, liveChange{"Released", s.queue.RunNow, (*store.Queue).RunNow})
}

// changeLive applies one operation to those tasks of c's target that are still in
// the state in which the page showed them.
func (s *server) changeLive(ctx context.Context, c *change, op liveChange) (string, error) {
	state, err := parseState(c.form.Get("state"))
	if err != nil {
		return "", err
	}
	filters, err := parseTarget(c.target, s.queue.Now())
	if err == nil && c.form.Has("count") && !c.target.Has("task") {
		err = s.changeCounted(ctx, c, filters[0], state, op)
	} else {
		for i := 0; i < len(filters) && err == nil; i++ {
			var n int
			n, err = op.toFilter(ctx, filters[i], state)
			c.done.Add(int64(n))
		}
	}
	if err == nil && c.done.Load() == 0 {
		return "Nothing changed: no such task is " + string(state) + " any more.", nil
	}
	return op.did + " " + count(c.done.Load(), "task") + ".", err
}

// changeCounted counts what a filter selects, and changes those very tasks. Tasks
// keep entering a state, so the filter could select more if it were applied again.
func (s *server) changeCounted(ctx context.Context, c *change, f queue.Filter, state queue.State, op liveChange) error {
	selected, seen := map[string][]string{}, map[[2]string]bool{}
	for task, err := range s.queue.Tasks(ctx, state, f) {
		if err != nil {
			return err
		}
		if key := [2]string{task.Queue, sealed.Open(task).Ref}; !seen[key] {
			seen[key], selected[task.Queue] = true, append(selected[task.Queue], key[1])
		}
	}
	if err := c.admit(len(seen)); err != nil {
		return err
	}
	for name, refs := range selected {
		q := sealed.Open(s.queue).Queue(name)
		for batch := range slices.Chunk(refs, store.BatchSize/2) {
			n, err := op.toBatch(q, ctx, batch)
			if c.done.Add(int64(n)); err == nil {
				err = q.Relay(ctx)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
