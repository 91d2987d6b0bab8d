package cli

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"
)

// Selection is the arguments and flags that say which tasks are meant.
type Selection struct {
	IDs    []string `arg:"" optional:"" name:"id" sep:"none" help:"Only the tasks with these ids."`
	Filter Filter   `embed:""`
}

// CheckDeliberate refuses a change to every task that does not say so with all.
func (s *Selection) CheckDeliberate(verb string, all bool) error {
	if f, err := s.Filter.Build(s.IDs, time.Now()); err == nil && !all && reflect.ValueOf(f).IsZero() {
		return Usagef("say which tasks to %s: give ids, a filter or --all", verb)
	}
	return nil
}

// ConfirmChange asks before a change to the tasks described. With no terminal to
// ask, that is bad usage.
func ConfirmChange(ctx context.Context, verb, tasks string) error {
	if !Interactive() {
		return Usagef("this would %s %s, and there is no terminal to ask: add --yes", verb, tasks)
	}
	return Confirm(ctx, "%s %s?", strings.ToUpper(verb[:1])+verb[1:], tasks)
}

// Positive is a count that cannot be given as 0, which would mean no limit.
type Positive int

// Validate is called by the flag parser.
func (p Positive) Validate() error {
	if p < 1 {
		return errors.New("it must be at least 1")
	}
	return nil
}

const (
	// screenful is how many rows a terminal gets unless it asks for more.
	screenful = 50
	// ErrorWidth is how much of an error a table shows.
	ErrorWidth = 100
)

// RowLimit is the flag that ends a listing.
type RowLimit struct {
	Limit Positive `placeholder:"N" help:"Print at most N rows. A table on a terminal stops at 50."`
}

// Reached reports whether a table is full, and on a terminal says that there is more.
func (l RowLimit) Reached(app *App, table *Table) bool {
	if l.Limit > 0 || app.JSON || !Watched() {
		return l.Limit > 0 && table.Rows() == int(l.Limit)
	}
	if table.Rows() < screenful {
		return false
	}
	_ = table.Close() // a failed write is reported when the command ends
	app.Out.Line("… and more (see --limit)")
	return true
}
