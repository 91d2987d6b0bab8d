package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/retry"
)

const (
	// gather is how long deaths collect before Redis hears of them, so that the
	// first message shows a burst and not only its first task.
	gather = 2 * time.Second
	// sendTries and sendTimeout bound the time spent on one message.
	sendTries   = 3
	sendTimeout = 10 * time.Second
)

// courier carries one worker's counts to one target, by way of Redis. Each
// target has its own, so that a broken one delays no other.
type courier struct {
	store  *store.Store
	target Target
	every  time.Duration
	log    *zap.Logger
	// news has a value while counts wait.
	news chan struct{}

	mu     sync.Mutex
	counts map[string]map[subject]*item // by queue

	// Only run uses these. unpooled holds, by queue, counts that are neither in
	// Redis nor sent, and due is when to ask Redis about the queue again.
	unpooled map[string]map[string]int64
	due      map[string]time.Time
}

func newCourier(st *store.Store, target Target, every time.Duration, log *zap.Logger) *courier {
	return &courier{
		store: st, target: target, every: every, log: log.With(zap.Stringer("target", target)), news: make(chan struct{}, 1),
		counts: map[string]map[subject]*item{}, unpooled: map[string]map[string]int64{}, due: map[string]time.Time{},
	}
}

func (c *courier) count(queue string, s subject, text func() string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	items := c.counts[queue]
	if items == nil {
		items = map[subject]*item{}
		c.counts[queue] = items
	}
	if items[s] == nil && len(items) >= store.AlertSubjects {
		s = subject{Event: s.Event}
	}
	if items[s] == nil {
		items[s] = &item{subject: s, Text: fmt.Sprintf("%.200s", text())}
	}
	items[s].Count++
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// lookAround makes every queue due, since a worker that has stopped may have left
// counts behind.
func (c *courier) lookAround(ctx context.Context) {
	queues, _ := c.store.Queues(ctx) // the next look tries again
	for _, queue := range queues {
		c.due[queue] = time.Now()
	}
}

// run sleeps until there is news or a period ends.
func (c *courier) run(ctx context.Context, closing <-chan struct{}) {
	period := time.NewTicker(c.every)
	defer period.Stop()
	c.lookAround(ctx)
	for last := false; !last; {
		select {
		case <-c.news:
			select {
			case <-time.After(min(gather, c.every/2)):
			case <-closing:
			}
		case <-c.nextDue():
		case <-period.C:
			c.lookAround(ctx)
		case <-closing:
			last = true
		}
		c.collect()
		for queue, at := range c.due {
			if !at.After(time.Now()) && ctx.Err() == nil {
				c.serve(ctx, queue)
			}
		}
	}
	// What could not be sent is left for another worker. ctx may have ended by now.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	for queue := range c.unpooled {
		c.pool(ctx, queue, 0)
	}
}

func (c *courier) nextDue() <-chan time.Time {
	var first time.Time
	for _, at := range c.due {
		if first.IsZero() || at.Before(first) {
			first = at
		}
	}
	if first.IsZero() {
		return nil
	}
	return time.After(time.Until(first))
}

// collect takes over what the worker has counted.
func (c *courier) collect() {
	c.mu.Lock()
	counts := c.counts
	c.counts = map[string]map[subject]*item{}
	c.mu.Unlock()
	for queue, items := range counts {
		c.due[queue] = time.Now()
		for _, i := range items {
			c.keep(queue, i.key(), i.Count)
		}
	}
}

func (c *courier) keep(queue, key string, count int64) {
	counts := c.unpooled[queue]
	if counts == nil {
		counts = map[string]int64{}
		c.unpooled[queue] = counts
	}
	if counts[key] == 0 && len(counts) >= store.AlertSubjects {
		key, _, _ = strings.Cut(key, "\n")
	}
	counts[key] += count
}

// serve pools a queue's counts, and sends the message if it falls to this worker.
func (c *courier) serve(ctx context.Context, queue string) {
	due := c.pool(ctx, queue, c.every)
	if len(due) == 0 {
		return
	}
	err := c.send(ctx, newMessage(queue, due))
	if err == nil {
		return
	}
	c.log.Warn("cannot send an alert; its counts join the next one", zap.String("queue", queue), zap.Error(err))
	for key, count := range due {
		c.keep(queue, key, count)
	}
}

func (c *courier) pool(ctx context.Context, queue string, every time.Duration) map[string]int64 {
	due, wait, err := c.store.Queue(queue).PoolAlerts(ctx, c.target.id, c.unpooled[queue], every)
	// Counts that Redis may have are not sent again, so none is doubled.
	if err == nil || errors.Is(err, store.ErrUnknownOutcome) {
		delete(c.unpooled, queue)
	}
	if err != nil {
		c.log.Warn("cannot pool alerts in Redis", zap.String("queue", queue), zap.Error(err))
		wait = min(c.every, time.Minute)
	}
	if c.due[queue] = time.Now().Add(wait); wait == 0 {
		delete(c.due, queue)
	}
	return due
}

func (c *courier) send(ctx context.Context, m message) error {
	policy := retry.Policy{Initial: min(time.Second, c.every/10)}
	for n := 0; ; n++ {
		attempt, cancel := context.WithTimeout(ctx, sendTimeout)
		err := c.target.send(attempt, m)
		cancel()
		advice := retry.Classify(err)
		if err == nil || advice.Permanent || advice.Wait > sendTimeout || n+1 == sendTries {
			return err
		}
		select {
		case <-time.After(policy.Wait(n, advice)):
		case <-ctx.Done():
			return err
		}
	}
}

// key is the item without its count, as Redis holds it: the event, and on a second
// line the rest, if it was kept apart.
func (i item) key() string {
	if i.subject == (subject{Event: i.Event}) {
		return i.Event
	}
	i.Count = 0
	key, _ := json.Marshal(i) // plain fields
	return i.Event + "\n" + string(key)
}
