package queue

import (
	"context"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
)

type sealedTools = sealed.Toolbox[tools]

// tools is what packages flow and dlq need of a Client, and users do not.
type tools struct{ middleware []Middleware[[]Task] }

// Through passes tasks through the client's middleware to last, in place of an enqueue.
func (t tools) Through(ctx context.Context, tasks []Task, last Handler[[]Task]) error {
	return chain(last, t.middleware...)(ctx, tasks)
}

// Search checks a filter, and returns it as the store applies it.
func (tools) Search(f Filter) (*store.Search, error) { return f.search() }

// CheckDeliberate refuses a filter that selects every task without saying so.
func (tools) CheckDeliberate(f Filter) error { return f.checkDeliberate() }
