package dashboard

import (
	"context"
	"slices"
	"strconv"

	"github.com/reboundq/rebound/flow"
)

var flowStates = []flow.State{flow.Running, flow.Asking, flow.Blocked, flow.Done, flow.Failed, flow.Rejected, flow.Cancelled}

type flowsPage struct {
	State  flow.State
	States []flow.State
	List   part[flowList]
}

type flowList struct {
	Flows []flow.Summary
	// Next is how many flows the following page skips, and empty on the last.
	Next string
}

func (s *server) flows(r *request) (any, error) {
	filter := flow.Filter{State: flow.State(r.Query.Get("state"))}
	if filter.State != "" && !slices.Contains(flowStates, filter.State) {
		return nil, badInput("the state %q is none of %s", filter.State, flowStates)
	}
	skip, err := whole(r.Query, "skip")
	if err != nil {
		return nil, err
	}
	// A search by state may read every flow, which is too much to repeat.
	r.Live = filter.State == "" && skip == 0
	return flowsPage{filter.State, flowStates, begin(r, func(ctx context.Context) (list flowList, err error) {
		seen := 0
		for summary, err := range flow.List(ctx, s.queue, filter) {
			switch {
			case err != nil:
				return list, err
			case len(list.Flows) == pageSize:
				list.Next = strconv.Itoa(seen)
				return list, nil
			case seen >= skip:
				list.Flows = append(list.Flows, summary)
			}
			seen++
		}
		return list, nil
	})()}, nil
}
