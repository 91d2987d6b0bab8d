package dlq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
)

// Get returns the dead task with the given id. With an empty queue name it looks
// in every queue. The error is a [queue.ErrNotFound] or [queue.ErrAmbiguous].
func (c *Client) Get(ctx context.Context, queueName, id string) (queue.Info, error) {
	f := queue.Filter{IDs: []string{id}}
	if queueName != "" {
		f.Queues = []string{queueName}
	}
	s, err := c.selectDead(ctx, f)
	if err == nil {
		err = s.checkUnambiguous()
	}
	if err != nil {
		return queue.Info{}, err
	}
	for _, p := range s.parts {
		if len(p.named) > 0 {
			err := p.Fill(ctx, &p.named[0].Record)
			return s.describe(p.Queue, &p.named[0]), err
		}
	}
	if errors.Is(s.absent[id], errNotDead) {
		return queue.Info{}, fmt.Errorf("%w among the dead: %q is live", queue.ErrNotFound, id)
	}
	return queue.Info{}, fmt.Errorf("%w: %q", queue.ErrNotFound, id)
}

// All yields the dead tasks that the filter selects, the latest death first.
// An error ends the sequence.
func (c *Client) All(ctx context.Context, f queue.Filter) iter.Seq2[queue.Info, error] {
	return func(yield func(queue.Info, error) bool) {
		err := c.newestFirst(ctx, f, store.Cursor{}, func(task queue.Info, _ store.Cursor) bool {
			return yield(task, nil)
		})
		if err != nil {
			yield(queue.Info{}, err)
		}
	}
}

// Page is a part of a listing.
type Page struct {
	Tasks []queue.Info
	// Next is the cursor of the following page, and empty on the last.
	Next string
}

// pageBytes ends a page of large payloads early.
const pageBytes = 16 << 20

// List is [Client.All] in pages of up to limit tasks, and of about 16 MiB at
// most. cursor is empty for the first page. Tasks that die or leave between two
// calls do not shift the pages.
func (c *Client) List(ctx context.Context, f queue.Filter, cursor string, limit int) (Page, error) {
	if limit < 1 {
		return Page{}, fmt.Errorf("the limit of a page is %d; it must be at least 1", limit)
	}
	var from store.Cursor
	if cursor != "" {
		at, ref, _ := strings.Cut(cursor, "-")
		var err error
		if from.At, err = strconv.ParseInt(at, 10, 53); err != nil || ref == "" {
			return Page{}, fmt.Errorf("%w: %q is not the cursor of a page", queue.ErrBadFilter, cursor)
		}
		from.Ref = ref
	}
	var page Page
	bytes := 0
	err := c.newestFirst(ctx, f, from, func(task queue.Info, place store.Cursor) bool {
		if len(page.Tasks) == limit || bytes >= pageBytes {
			page.Next = fmt.Sprintf("%d-%s", from.At, from.Ref)
			return false
		}
		page.Tasks, from, bytes = append(page.Tasks, task), place, bytes+len(task.Payload)
		return true
	})
	return page, err
}

// stream is one queue's side of a merged listing.
type stream struct {
	queue *store.Queue
	span  store.Range
	ended bool
	// page holds what has been read and not yet merged, newest first.
	page []store.DeadTask
}

func (s *stream) refill(ctx context.Context) error {
	for len(s.page) == 0 && !s.ended {
		page, err := s.queue.NextDead(ctx, &s.span)
		if s.ended = page.Final; err == nil {
			s.page, err = page.Tasks(ctx, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// streams starts one stream for each queue, at the newest task before from.
func (c *Client) streams(ctx context.Context, sieve *sieve, from store.Cursor) ([]*stream, error) {
	var streams []*stream
	if sieve.filter.IDs != nil {
		s, err := c.selectDead(ctx, sieve.filter)
		if err != nil {
			return nil, err
		}
		for _, p := range s.parts {
			page := slices.DeleteFunc(p.named, func(t store.DeadTask) bool { return from.Ref != "" && t.Cursor().Compare(from) >= 0 })
			slices.Reverse(page)
			streams = append(streams, &stream{queue: p.Queue, ended: true, page: page})
		}
		return streams, nil
	}
	queues, err := c.queues(ctx, sieve.filter)
	for _, q := range queues {
		span := sieve.span()
		span.After, span.Reverse, span.Scores, span.PageSize = from, true, true, max(store.BatchSize/len(queues), 32)
		streams = append(streams, &stream{queue: q, span: span})
	}
	return streams, err
}

// newestFirst merges the queues' dead, and visits each selected task until
// visit returns false.
func (c *Client) newestFirst(ctx context.Context, f queue.Filter, from store.Cursor, visit func(queue.Info, store.Cursor) bool) error {
	sieve, err := newSieve(f)
	if err != nil {
		return err
	}
	streams, err := c.streams(ctx, sieve, from)
	for err == nil {
		var q *store.Queue
		var run []store.DeadTask
		if q, run, err = nextRun(ctx, streams); run == nil {
			break
		}
		for batch, err := range sieve.batches(ctx, q, run) {
			if err = cmp.Or(err, q.Fill(ctx, records(batch)...)); err != nil {
				return err
			}
			for _, t := range batch {
				if !visit(sieve.describe(q, t), t.Cursor()) {
					return nil
				}
			}
		}
	}
	return err
}

// nextRun takes from one stream the tasks that are newer than all the others have.
func nextRun(ctx context.Context, streams []*stream) (*store.Queue, []store.DeadTask, error) {
	var newest *stream
	var second store.Cursor
	for _, s := range streams {
		if err := s.refill(ctx); err != nil {
			return nil, nil, err
		}
		switch {
		case len(s.page) == 0:
		case newest == nil:
			newest = s
		case s.page[0].Cursor().Compare(newest.page[0].Cursor()) > 0:
			newest, second = s, newest.page[0].Cursor()
		case s.page[0].Cursor().Compare(second) > 0:
			second = s.page[0].Cursor()
		}
	}
	if newest == nil {
		return nil, nil, nil
	}
	n := 1
	for n < len(newest.page) && newest.page[n].Cursor().Compare(second) > 0 {
		n++
	}
	run := newest.page[:n]
	newest.page = newest.page[n:]
	return newest.queue, run, nil
}
