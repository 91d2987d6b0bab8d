package dashboard

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/reboundq/rebound/queue"
)

// filterFields are the names in an address that make up a [queue.Filter].
var filterFields = []string{"id", "queue", "kind", "key", "reason", "cause", "error", "where", "since", "until"}

// search is the filter of a page that lists tasks.
type search struct {
	queue.Filter
	// Fields is the filter as it was typed, without the blank boxes.
	Fields url.Values
	// Target is the address query that changes all that matched when the page was
	// drawn, and nothing that has come since.
	Target url.Values
	// Chips are the conditions that the page's form has no box for.
	Chips []chip
	// Err says what is wrong with the filter. The page shows it under the form.
	Err error
}

// chip is one condition of a filter, with the address of the page without it.
type chip struct{ Name, Value, Without string }

// newSearch reads the filter in r's address. menus holds the values of each field,
// other than the queue, that the page's form offers as a choice.
func newSearch(r *request, menus url.Values) search {
	s := search{Fields: url.Values{}}
	for _, name := range filterFields {
		for _, value := range r.Query[name] {
			// A time has one value, and a later one would show without applying.
			repeated := (name == "since" || name == "until") && s.Fields.Has(name)
			if strings.TrimSpace(value) != "" && !repeated {
				s.Fields.Add(name, value)
			}
		}
	}
	s.Filter, s.Err = parseFilter(s.Fields, r.Now)
	s.Chips = chips(r, s.Fields, menus)
	s.Target = maps.Clone(s.Fields)
	if !s.Since.IsZero() {
		s.Target.Set("since", s.Since.Format(time.RFC3339Nano))
	}
	if s.Until.IsZero() || s.Until.After(r.Now) {
		// Times are in milliseconds, and the bound is not in the range.
		s.Target.Set("until", r.Now.Add(time.Millisecond).Format(time.RFC3339Nano))
	} else {
		s.Target.Set("until", s.Until.Format(time.RFC3339Nano))
	}
	return s
}

// Narrows reports whether the search can leave out any task of its queues.
func (s search) Narrows() bool {
	return slices.ContainsFunc(filterFields, func(name string) bool { return name != "queue" && s.Fields.Has(name) })
}

func chips(r *request, fields, menus url.Values) (all []chip) {
	offered := func(name, value string) bool {
		switch name {
		case "kind", "key", "where", "error":
			return true
		case "queue":
			return slices.ContainsFunc(r.Queues, func(q queue.Stats) bool { return q.Queue == value })
		}
		return slices.Contains(menus[name], value)
	}
	for _, name := range filterFields {
		for i, value := range fields[name] {
			if i == 0 && value == r.Query.Get(name) && offered(name, value) {
				continue
			}
			rest := maps.Clone(fields)
			rest[name] = slices.Delete(slices.Clone(fields[name]), i, i+1)
			all = append(all, chip{name, value, relink(r.Name, rest, "state", r.Query.Get("state"))})
		}
	}
	return all
}

// within adds up the queues that the search covers.
func (s search) within(all []queue.Stats) queue.Stats {
	return addUp(slices.DeleteFunc(slices.Clone(all), func(q queue.Stats) bool {
		return s.Queues != nil && !slices.Contains(s.Queues, q.Queue)
	}))
}

// parseFilter refuses an unknown name or an empty value, either of which would
// widen the filter.
func parseFilter(fields url.Values, now time.Time) (f queue.Filter, err error) {
	for name := range fields {
		if !slices.Contains(filterFields, name) {
			return f, fmt.Errorf("%w: it has no field %q", queue.ErrBadFilter, name)
		}
	}
	f = queue.Filter{
		IDs: fields["id"], Queues: fields["queue"], Kinds: fields["kind"], Keys: fields["key"],
		Causes: fields["cause"], Errors: fields["error"], Where: fields["where"],
	}
	for _, reason := range fields["reason"] {
		f.Reasons = append(f.Reasons, queue.Reason(reason))
	}
	if f.Since, err = parseMoment(fields, "since", now); err != nil {
		return f, err
	}
	if f.Until, err = parseMoment(fields, "until", now); err != nil {
		return f, err
	}
	return f, f.Validate()
}

func parseMoment(fields url.Values, name string, now time.Time) (time.Time, error) {
	if !fields.Has(name) {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(fields.Get(name)); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	if t, err := time.Parse(time.RFC3339, fields.Get(name)); err == nil && !t.IsZero() {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("%w: %s is %q, and not an age such as 2h or a time such as 2030-01-31T09:00:00Z",
		queue.ErrBadFilter, name, fields.Get(name))
}

// selector names one task among those of all queues, for a checkbox.
func selector(task queue.Info) string {
	return url.QueryEscape(task.Queue) + "/" + url.QueryEscape(task.ID)
}

// parseTarget returns the filters that a change applies to: one for each queue of
// the selectors in "task" if there are any, and otherwise the one in the address.
func parseTarget(target url.Values, now time.Time) ([]queue.Filter, error) {
	if !target.Has("task") {
		f, err := parseFilter(target, now)
		if err != nil {
			return nil, err
		}
		if len(target) == 0 {
			return nil, fmt.Errorf("%w: it is empty", queue.ErrBadFilter)
		}
		return []queue.Filter{f}, nil
	}
	ids := map[string][]string{}
	for _, selector := range target["task"] {
		name, id, _ := strings.Cut(selector, "/")
		// A part that does not decode is empty, which Validate refuses.
		name, _ = url.QueryUnescape(name)
		id, _ = url.QueryUnescape(id)
		ids[name] = append(ids[name], id)
	}
	var filters []queue.Filter
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		f := queue.Filter{Queues: []string{name}, IDs: ids[name]}
		if err := f.Validate(); err != nil {
			return nil, err
		}
		filters = append(filters, f)
	}
	return filters, nil
}
