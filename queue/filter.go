package queue

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
)

// Filter selects tasks. A task must meet every field that is set, and a list is
// met by any one of its values, except for Where.
//
// A missing value never widens a filter. An empty string in a list is an error,
// and so is a list that is empty but not nil.
type Filter struct {
	IDs, Queues, Kinds []string
	// Keys are the tenants or entities that the tasks belong to.
	Keys    []string
	Reasons []Reason
	// Causes are ids as in [Info.Cause].
	Causes []string
	// Errors are pieces of text to find in the last error, in any letter case.
	Errors []string
	// Since and Until bound the time of a dead task's death, and that of a live
	// task's enqueue. Since is in the range and Until is not.
	Since, Until time.Time
	// Where holds conditions on the payload, all of which must hold. Each is a
	// path and a value, as in customer.id=42 or items.0.sku=A7. A bare value
	// matches that number, text, true, false or null, and a quoted one only text.
	// Numbers are compared exactly. A dot in a field's name is written \.
	Where []string
	// All must be set to change tasks by a filter that has no other field.
	All bool
}

// narrows reports whether the filter can leave out any task of its queues.
func (f Filter) narrows() bool {
	return f.IDs != nil || f.Kinds != nil || f.Keys != nil || f.Reasons != nil || f.Causes != nil ||
		f.Errors != nil || f.Where != nil || !f.Since.IsZero() || !f.Until.IsZero()
}

// checkDeliberate refuses a filter that selects every task without saying so,
// which is what a forgotten field looks like. Calls that change tasks use it.
func (f Filter) checkDeliberate() error {
	if f.All || f.Queues != nil || f.narrows() {
		return nil
	}
	return fmt.Errorf("%w: it is empty (set All to select every task)", ErrBadFilter)
}

// ErrBadFilter means that a [Filter] has an empty or mistyped value.
var ErrBadFilter = errors.New("bad filter")

// matcher is a checked [Filter], ready to test many tasks.
type matcher struct {
	filter     Filter
	ids        map[string]bool
	errors     []string
	conditions []condition
}

var (
	causePattern = regexp.MustCompile(`^[0-9a-f]{8}$`)
	reasons      = []Reason{Exhausted, Permanent, Elapsed, Crashed, UnknownKind, Undecodable}
)

// Validate returns an [ErrBadFilter] that names each empty or mistyped value. Every
// call that takes a filter does this check itself.
func (f Filter) Validate() error {
	_, err := f.compile()
	return err
}

func (f Filter) compile() (*matcher, error) {
	m := &matcher{filter: f, ids: map[string]bool{}}
	err := errors.Join(
		eachValue("id", f.IDs, func(what, id string) error {
			m.ids[id] = true
			return spec.CheckName(what, id)
		}),
		eachValue("queue", f.Queues, spec.CheckName),
		eachValue("kind", f.Kinds, spec.CheckName),
		eachValue("key", f.Keys, spec.CheckName),
		eachValue("reason", f.Reasons, func(_ string, reason Reason) error {
			if !slices.Contains(reasons, reason) {
				return fmt.Errorf("the reason %q is none of %s", reason, reasons)
			}
			return nil
		}),
		eachValue("cause", f.Causes, func(_, cause string) error {
			if !causePattern.MatchString(cause) {
				return fmt.Errorf("the cause %q is not an id of 8 characters, as a summary shows them", cause)
			}
			return nil
		}),
		eachValue("error text", f.Errors, func(_, text string) error {
			m.errors = append(m.errors, strings.ToLower(text))
			return nil
		}),
		eachValue("payload condition", f.Where, func(_, text string) error {
			c, err := parseCondition(text)
			m.conditions = append(m.conditions, c)
			return err
		}),
	)
	if err == nil && !f.Until.IsZero() && !f.Since.Before(f.Until) {
		err = fmt.Errorf("no time is both since %s and before %s", f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadFilter, err)
	}
	return m, nil
}

// search is the filter as the store applies it.
func (f Filter) search() (*store.Search, error) {
	m, err := f.compile()
	if err != nil {
		return nil, err
	}
	distinct := func(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
	s := &store.Search{Queues: distinct(f.Queues), IDs: distinct(f.IDs), Since: f.Since.UnixMilli()}
	if m.errors != nil {
		s.Needs = store.WithHistory
	}
	if m.conditions != nil {
		s.Needs = store.WithPayload
	}
	if f.narrows() {
		s.Selects = func(found store.Found, read store.Depth) bool {
			task := describe(found)
			return m.matchRecord(&task) &&
				(read < store.WithHistory || m.matchError(task.Error)) && (read < store.WithPayload || m.matchPayload(&task))
		}
	}
	return s, nil
}

// eachValue passes the values of one field to take, and refuses blank ones.
func eachValue[T ~string](what string, values []T, take func(what string, value T) error) error {
	if values != nil && len(values) == 0 {
		return fmt.Errorf("the list of each %s to match is empty", what)
	}
	for _, value := range values {
		if strings.TrimSpace(string(value)) == "" {
			return fmt.Errorf("the %s is empty", what)
		}
		if err := take(what, value); err != nil {
			return err
		}
	}
	return nil
}

// match reports whether the filter selects the task.
func (m *matcher) match(task *Info) bool {
	return m.matchRecord(task) && m.matchError(task.Error) && m.matchPayload(task)
}

func (m *matcher) matchRecord(task *Info) bool {
	f, at := &m.filter, task.EnqueuedAt
	if task.State == Dead {
		at = task.DiedAt
	}
	return (f.IDs == nil || m.ids[task.ID]) &&
		among(f.Queues, task.Queue) && among(f.Kinds, task.Kind) && among(f.Keys, task.Key) &&
		among(f.Reasons, task.Reason) && among(f.Causes, task.Cause) &&
		!at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until))
}

func among[T comparable](values []T, value T) bool {
	return values == nil || slices.Contains(values, value)
}

func (m *matcher) matchError(text string) bool {
	if m.errors == nil {
		return true
	}
	text = strings.ToLower(text)
	return slices.ContainsFunc(m.errors, func(piece string) bool { return strings.Contains(text, piece) })
}

func (m *matcher) matchPayload(task *Info) bool {
	for _, c := range m.conditions {
		if task.Binary || !c.holds(task.Payload) {
			return false
		}
	}
	return true
}
