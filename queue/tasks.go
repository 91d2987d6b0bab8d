package queue

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/reboundq/rebound/internal/store"
)

var states = []State{Ready, Running, Scheduled, Retrying, Waiting, Dead}

// Tasks yields the tasks in one state that the filter selects, in short calls
// and bounded memory. An error ends the sequence.
//
// Ready tasks come queue by queue, in line. Scheduled and retrying ones come the
// soonest first, waiting and running ones the oldest first, and the dead the
// latest first. A task that stays in the state comes once; one that moves
// meanwhile may or may not come.
func (c *Client) Tasks(ctx context.Context, state State, f Filter) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		err := c.list(ctx, state, f, store.Bookmark{}, func(found store.Found) bool { return yield(describe(found), nil) })
		if err != nil {
			yield(Info{}, err)
		}
	}
}

// Page is a part of a listing.
type Page struct {
	Tasks []Info
	// Next is the cursor of the following page, and empty on the last.
	Next string
}

// pageBytes ends a page of large payloads early.
const pageBytes = 16 << 20

// TaskPage is [Client.Tasks] in pages of up to limit tasks, and of about 16 MiB
// at most. cursor is empty for the first page. Tasks that come or go between two
// calls do not shift the pages.
func (c *Client) TaskPage(ctx context.Context, state State, f Filter, cursor string, limit int) (Page, error) {
	if limit < 1 {
		return Page{}, fmt.Errorf("the limit of a page is %d; it must be at least 1", limit)
	}
	var last store.Bookmark
	if cursor != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(cursor)
		if err != nil || json.Unmarshal(decoded, &last) != nil || last.Ref == "" {
			return Page{}, fmt.Errorf("%w: %.100q is not the cursor of a page", ErrBadFilter, cursor)
		}
	}
	var page Page
	bytes := 0
	err := c.list(ctx, state, f, last, func(found store.Found) bool {
		if len(page.Tasks) == limit || bytes >= pageBytes {
			encoded, _ := json.Marshal(last) // plain fields
			page.Next = base64.RawURLEncoding.EncodeToString(encoded)
			return false
		}
		page.Tasks, bytes = append(page.Tasks, describe(found)), bytes+found.Size()
		last = store.Bookmark{At: found.Score, Ref: found.Ref, Queue: found.Queue}
		return true
	})
	return page, err
}

func (c *Client) list(ctx context.Context, state State, f Filter, after store.Bookmark, visit func(store.Found) bool) error {
	if !slices.Contains(states, state) {
		return fmt.Errorf("%w: the state %q is none of %s", ErrBadFilter, state, states)
	}
	search, err := f.search()
	if err != nil {
		return err
	}
	return c.store.List(ctx, store.Listing{Search: search, State: string(state), After: after}, visit)
}
