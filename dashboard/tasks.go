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

func (s *server) cancel(ctx context.Context, c *change) (string, error) {
	return s.changeLive(ctx, c, "Cancelled", (*queue.Selection).Cancel)
}

func (s *server) runNow(ctx context.Context, c *change) (string, error) {
	if state := queue.State(c.form.Get("state")); !hasDueTime(state) {
		return "", badInput("a task in the state %q has no due time to bring forward", state)
	}
	return s.changeLive(ctx, c, "Released", (*queue.Selection).RunNow)
}

// changeLive applies one operation to those tasks of c's target that are still in
// the state in which the page showed them.
func (s *server) changeLive(ctx context.Context, c *change, did string, apply func(*queue.Selection, context.Context) (int, error)) (string, error) {
	state, err := parseState(c.form.Get("state"))
	if err != nil {
		return "", err
	}
	take := func(f queue.Filter) error {
		selected, err := s.queue.Select(ctx, f, state)
		if err != nil {
			return err
		}
		if err := c.admit(selected.Len()); err != nil {
			return err
		}
		n, err := apply(selected, ctx)
		c.done.Add(int64(n))
		return err
	}
	filters, err := parseTarget(c.target, s.queue.Now())
	for i := 0; i < len(filters) && err == nil; i++ {
		err = take(filters[i])
	}
	if err == nil && c.done.Load() == 0 {
		return "Nothing changed: no such task is " + string(state) + " any more.", nil
	}
	return did + " " + count(c.done.Load(), "task") + ".", err
}
