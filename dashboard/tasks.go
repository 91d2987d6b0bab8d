package dashboard

import (
	"cmp"
	"context"
	"slices"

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
}

// Scope names all the tasks that the page selects, on this page and the next.
func (p tasksPage) Scope() string {
	if p.Search.Narrows() {
		return "every " + string(p.State) + " task that matches"
	}
	return count(p.Depths[slices.Index(liveStates, p.State)].Count, string(p.State)+" task")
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
	search, cursor := newSearch(r), r.Query.Get("after")
	p := tasksPage{State: state, Search: search, Depths: depths(search.within(r.Queues))[:len(liveStates)]}
	if search.Err == nil {
		p.List = begin(r, func(ctx context.Context) (queue.Page, error) {
			return s.queue.TaskPage(ctx, state, search.Filter, cursor, pageSize)
		})()
	}
	return p, nil
}

func (s *server) cancel(ctx context.Context, c *change) (string, error) {
	return s.changeLive(ctx, c, "Cancelled", s.queue.Cancel)
}

func (s *server) runNow(ctx context.Context, c *change) (string, error) {
	return s.changeLive(ctx, c, "Released", s.queue.RunNow)
}

// changeLive applies one operation to those tasks of c's target that are still in
// the state in which the page showed them.
func (s *server) changeLive(ctx context.Context, c *change, did string, apply func(context.Context, queue.Filter, ...queue.State) (int, error)) (string, error) {
	state, err := parseState(c.form.Get("state"))
	if err != nil {
		return "", err
	}
	filters, err := parseTarget(c.target, s.queue.Now())
	for i := 0; i < len(filters) && err == nil; i++ {
		var n int
		n, err = apply(ctx, filters[i], state)
		c.done.Add(int64(n))
	}
	if err == nil && c.done.Load() == 0 {
		return "Nothing changed: no such task is " + string(state) + " any more.", nil
	}
	return did + " " + count(c.done.Load(), "task") + ".", err
}
