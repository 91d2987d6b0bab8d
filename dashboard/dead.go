package dashboard

import (
	"context"
	"net/url"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/queue"
)

const (
	// quickSummary is the most dead tasks that a page tries to sum up in its budget.
	quickSummary = 10_000
	causesShown  = 12
)

type deadPage struct {
	Search search
	Causes part[causes]
	List   part[queue.Page]
}

// causes is the largest groups of a summary.
type causes struct {
	Groups []dlq.Group
	// Total counts the tasks of all groups, and Hidden the groups left out.
	Total, Hidden int64
}

// Reasons are the choices of the search form.
func (deadPage) Reasons() []queue.Reason {
	return []queue.Reason{queue.Exhausted, queue.Permanent, queue.Elapsed, queue.Crashed, queue.UnknownKind, queue.Undecodable}
}

// age is one choice of how lately a task died.
type age struct{ Since, Name string }

// Ages are the choices of the search form.
func (deadPage) Ages() []age {
	return []age{{"1h", "In the last hour"}, {"24h", "In the last day"}, {"168h", "In the last week"}}
}

func (p deadPage) menus() url.Values {
	menus := url.Values{}
	for _, reason := range p.Reasons() {
		menus.Add("reason", string(reason))
	}
	for _, a := range p.Ages() {
		menus.Add("since", a.Since)
	}
	return menus
}

func (s *server) deadLetters(r *request) (any, error) {
	var p deadPage
	p.Search = newSearch(r, p.menus())
	if p.Search.Err != nil {
		return p, nil
	}
	cursor, filter := r.Query.Get("after"), p.Search.Filter
	list := begin(r, func(ctx context.Context) (queue.Page, error) { return s.dead.TaskPage(ctx, filter, cursor, pageSize) })
	if r.budget != nil && p.Search.within(r.Queues).Dead > quickSummary {
		p.Causes = postpone[causes](r)
	} else {
		p.Causes = begin(r, func(ctx context.Context) (causes, error) { return s.summarize(ctx, filter) })()
	}
	p.List = list()
	return p, nil
}

func (s *server) summarize(ctx context.Context, f queue.Filter) (causes, error) {
	groups, err := s.dead.Summary(ctx, f)
	c := causes{Groups: groups[:min(len(groups), causesShown)], Hidden: int64(max(len(groups)-causesShown, 0))}
	for _, g := range groups {
		c.Total += int64(g.Count)
	}
	return c, err
}
