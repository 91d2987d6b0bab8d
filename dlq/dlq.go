// Package dlq is the workbench for dead tasks: find out why they died, mend
// them, and replay them.
//
// Every operation selects its tasks with a [queue.Filter], works in short calls
// and in bounded memory, and takes only what was dead when it started. One that
// is interrupted, or run by two people at once, loses and doubles nothing, and
// can be run again.
package dlq

import (
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Client works on the dead tasks of all queues. It is safe for concurrent use.
type Client struct {
	queue *queue.Client
	store *store.Store
}

// New returns a Client on q's connection.
func New(q *queue.Client) *Client {
	return &Client{queue: q, store: sealed.Open(q)}
}
