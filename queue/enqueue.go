package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reboundq/rebound/internal/store"
)

// Enqueue stores a task and returns its id. It rides out a lost connection or a
// failover for about 10 seconds, and never stores the task twice.
//
// With [ErrUnknownOutcome] it returns the id as well. After any other error the
// task is not stored.
func (c *Client) Enqueue(ctx context.Context, task Task) (string, error) {
	task.id = ""
	tasks := []Task{task}
	err := c.enqueue(ctx, tasks)
	if err == nil {
		return tasks[0].id, nil
	}
	if batch, ok := err.(*BatchError); ok && len(batch.Failed) == 1 { //nolint:errorlint // what middleware wrapped stays whole
		err = batch.Failed[0].Err
	}
	return tasks[0].id, fmt.Errorf("enqueue %s: %w", task.label(tasks[0].ID()), err)
}

func (t Task) label(id string) string {
	const longest = 64
	if id == "" {
		return fmt.Sprintf("%.*q", longest, t.Kind())
	}
	return fmt.Sprintf("%.*q with id %.*q", longest, t.Kind(), longest, id)
}

// EnqueueAll stores tasks in batches, in order within each queue, and returns
// their ids in the order given. It is not atomic: a [*BatchError] says which
// tasks were refused or have an unknown outcome, and the id of a refused one is
// empty.
func (c *Client) EnqueueAll(ctx context.Context, tasks []Task) ([]string, error) {
	tasks = slices.Clone(tasks)
	for i := range tasks {
		tasks[i].id = ""
	}
	err := c.enqueue(ctx, tasks)
	ids := make([]string, len(tasks))
	for i := range tasks {
		ids[i] = tasks[i].id
	}
	return ids, err
}

// send is the end of the middleware chain. It sets the id of each task that is
// stored or may be.
func (c *Client) send(ctx context.Context, tasks []Task) error {
	b := batch{store: c.store, tasks: tasks}
	for i := range tasks {
		b.add(ctx, i)
	}
	for i, l := range b.lanes {
		b.submit(ctx, l, i == len(b.lanes)-1)
	}
	for _, l := range b.lanes {
		b.collect(ctx, l)
		l.recycle()
	}
	if len(b.failed) == 0 {
		return nil
	}
	slices.SortFunc(b.failed, func(a, b TaskError) int { return cmp.Compare(a.Index, b.Index) })
	return &BatchError{Failed: b.failed, Total: len(tasks)}
}

// batch is one call's tasks on their way to their queues.
type batch struct {
	store  *store.Store
	tasks  []Task
	lanes  []*lane
	failed []TaskError
}

// lane is the part of a batch that goes to one queue. One chunk is encoded while
// the one before it is in Redis.
type lane struct {
	queue      *store.Queue
	next, sent chunk
	submission *store.Submission
	// err failed a whole chunk. Later ones are not sent, which keeps the order
	// and spares the caller a wait for each.
	err error
}

var lanes = sync.Pool{New: func() any { return new(lane) }}

// recycle keeps a lane and its buffers for another batch, unless a call may still
// be reading them.
func (l *lane) recycle() {
	if l.err == nil {
		clear(l.sent.encoded)
		*l = lane{next: chunk{encoded: l.sent.encoded[:0], indexes: l.sent.indexes[:0]}}
		lanes.Put(l)
	}
}

type chunk struct {
	encoded []store.Encoded
	indexes []int
	bytes   int
}

func (b *batch) add(ctx context.Context, i int) {
	task := &b.tasks[i]
	s := specOf(task.sealedSpec)
	if err := s.Check(); err != nil {
		b.fail(i, err)
		return
	}
	l := b.lane(s.Queue)
	if l.err != nil {
		b.fail(i, l.err)
		return
	}
	var encoded store.Encoded
	task.id, encoded = s.Encode(b.store, task.payload)
	if len(l.next.encoded) == store.BatchSize || l.next.bytes+encoded.Size() > store.BatchBytes {
		b.submit(ctx, l, false)
		room := min(len(l.sent.encoded), len(b.tasks)-i)
		l.next = chunk{encoded: make([]store.Encoded, 0, room), indexes: make([]int, 0, room)}
	}
	l.next = chunk{append(l.next.encoded, encoded), append(l.next.indexes, i), l.next.bytes + encoded.Size()}
}

func (b *batch) lane(name string) *lane {
	for _, l := range b.lanes {
		if l.queue.Name() == name {
			return l
		}
	}
	l := lanes.Get().(*lane)
	l.queue = b.store.Queue(name)
	b.lanes = append(b.lanes, l)
	return l
}

func (b *batch) submit(ctx context.Context, l *lane, last bool) {
	b.collect(ctx, l)
	l.sent, l.next = l.next, chunk{}
	if l.err == nil {
		l.err = ctx.Err()
	}
	switch {
	case l.err != nil:
		for _, i := range l.sent.indexes {
			b.fail(i, l.err)
		}
	case len(l.sent.encoded) == 0:
	case last:
		l.submission = l.queue.SubmitLast(ctx, l.sent.encoded)
	default:
		l.submission = l.queue.Submit(l.sent.encoded)
	}
}

func (b *batch) collect(ctx context.Context, l *lane) {
	if l.submission == nil {
		return
	}
	refused, err := l.submission.Wait(ctx)
	l.submission = nil
	if err == nil && len(refused) == 0 {
		return
	}
	for j, i := range l.sent.indexes {
		if failure := cmp.Or(err, refused[l.sent.encoded[j].Ref]); failure != nil {
			b.fail(i, publicRefusal(failure))
		}
	}
	if l.err = err; errors.Is(err, ErrUnknownOutcome) {
		l.err = cmp.Or(ctx.Err(), errNotSent)
	}
}

var errNotSent = errors.New("not sent, since the outcome of earlier tasks is unknown")

func (b *batch) fail(i int, err error) {
	if !errors.Is(err, ErrUnknownOutcome) {
		b.tasks[i].id = ""
	}
	b.failed = append(b.failed, TaskError{Index: i, ID: b.tasks[i].id, Err: err})
}
