package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/connect"
)

// Config is how a Store uses its client.
type Config struct {
	Prefix string
	// Owned makes Close close the client.
	Owned bool
	// Replicas is how many replicas must have a task before its enqueue
	// returns, and ReplicaTimeout how long to wait for them.
	Replicas       int
	ReplicaTimeout time.Duration
}

// Store is Rebound's data on one Redis deployment, under one prefix.
type Store struct {
	client redis.UniversalClient
	prefix string
	config Config
	refs   refSource

	// life ends when the last user lets go, which stops calls made for others.
	life  context.Context // it is the Store's lifetime, not a call's
	end   context.CancelFunc
	users atomic.Int64
	close func() error

	started time.Time
	offset  atomic.Int64 // Redis's clock at started, in nanoseconds

	queues sync.Map // name → *Queue
}

// New returns a Store that has read Redis's clock.
func New(ctx context.Context, client redis.UniversalClient, config Config) (*Store, error) {
	s := &Store{client: client, prefix: config.Prefix, config: config, started: time.Now()}
	now, err := client.Time(ctx).Result()
	if err != nil {
		return nil, fmt.Errorf("cannot read the clock of Redis at %s: %w", s.Addr(), err)
	}
	s.setClock(now.UnixMilli())
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.close = s.Retain()
	return s, nil
}

// Addr says where Redis is, without any secret.
func (s *Store) Addr() string { return connect.Addr(s.client) }

// Retain keeps the store open, even past Close, until release is called.
func (s *Store) Retain() (release func() error) {
	s.users.Add(1)
	return sync.OnceValue(func() error {
		if s.users.Add(-1) > 0 {
			return nil
		}
		s.end()
		if s.config.Owned {
			return s.client.Close()
		}
		return nil
	})
}

// Close ends the store once nothing retains it.
func (s *Store) Close() error { return s.close() }

// Closed reports whether the store has ended.
func (s *Store) Closed() bool { return s.life.Err() != nil }

// Now is Redis's clock in milliseconds, as of the last reply plus the time
// since. It is never ahead of Redis, and owes nothing to this host's clock.
func (s *Store) Now() int64 { return s.Clock(time.Now()) }

// Clock converts a local instant to Redis's clock.
func (s *Store) Clock(t time.Time) int64 {
	return (s.offset.Load() + int64(t.Sub(s.started))) / int64(time.Millisecond)
}

func (s *Store) setClock(now int64) {
	s.offset.Store(now*int64(time.Millisecond) - int64(time.Since(s.started)))
}

// Queue is one queue's keys and the calls on them.
type Queue struct {
	store *Store
	name  string
	base  string
	keys  []any

	senders  senders
	intake   intake
	watchers watchers
}

// Queue returns the queue with the given name. It need not exist yet.
func (s *Store) Queue(name string) *Queue {
	found, ok := s.queues.Load(name)
	if !ok {
		q := &Queue{store: s, name: name, base: s.prefix + ":{" + tagEscaper.Replace(name) + "}:"}
		for _, key := range keyNames {
			q.keys = append(q.keys, q.key(key))
		}
		found, _ = s.queues.LoadOrStore(name, q)
	}
	return found.(*Queue)
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.name }

// Queues returns the given names, or with none, those of all queues in order.
func (s *Store) Queues(ctx context.Context, names ...string) ([]string, error) {
	if len(names) > 0 {
		return names, nil
	}
	names, err := s.strings(ctx, "smembers", s.registryKey())
	slices.Sort(names)
	return names, err
}

// The registry lies outside every queue's slot, so no queue script can add to
// it. The delete of nothing lets a worker start on a full Redis.
const registryScript = `redis.call('SREM', KEYS[1], '') return redis.call('SADD', KEYS[1], ARGV[1])`

var registerScript = readScript("register")

// register lists the queue and then gives it a format, which every write needs.
// So a queue that has tasks is always listed.
func (q *Queue) register(ctx context.Context) error {
	err := q.store.client.Eval(ctx, registryScript, []string{q.store.registryKey()}, q.name).Err()
	if err == nil {
		_, err = q.send(ctx, q.newCall(registerScript, nil))
	}
	return err
}
