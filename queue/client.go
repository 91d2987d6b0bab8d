package queue

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/connect"
	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
)

// DefaultPrefix starts every key unless [Prefix] names another.
const DefaultPrefix = "rebound"

type sealedStore = sealed.Box[*store.Store]

// Client is a connection to all the queues on one Redis deployment. It is safe
// for concurrent use, and concurrent enqueues share round trips, so a program
// should have one.
type Client struct {
	sealedStore
	sealedTools
	store   *store.Store
	enqueue Handler[[]Task]
}

// connection is what options say about a Client.
type connection struct {
	store.Config
	tls           *tls.Config
	allowEviction bool
	middleware    []Middleware[[]Task]
}

// Open connects to the Redis at url, such as redis://localhost:6379. See
// docs/deployment.md for TLS, Sentinel, Cluster and unix sockets.
func Open(ctx context.Context, url string, opts ...Option) (*Client, error) {
	conn, err := newConnection(opts)
	if err != nil {
		return nil, err
	}
	client, _, err := connect.Dial(url, conn.tls)
	if err != nil {
		return nil, err
	}
	conn.Owned = true
	c, err := conn.open(ctx, client)
	if err != nil {
		_ = client.Close() // the first error is the one that matters
	}
	return c, err
}

// New is [Open] on a go-redis client that the caller made and will close: a
// plain, failover or cluster client. Give it ContextTimeoutEnabled, or a dead
// connection is noticed only at its ReadTimeout.
func New(ctx context.Context, client redis.UniversalClient, opts ...Option) (*Client, error) {
	conn, err := newConnection(opts)
	if err != nil {
		return nil, err
	}
	if conn.tls != nil {
		return nil, errors.New("queue.TLS has no meaning for queue.New: set it on the go-redis client")
	}
	plain, _ := client.(*redis.Client)
	cluster, _ := client.(*redis.ClusterClient)
	if plain == nil && cluster == nil {
		return nil, fmt.Errorf("queue.New needs a *redis.Client or a *redis.ClusterClient that is not nil, and got %T", client)
	}
	return conn.open(ctx, client)
}

func newConnection(opts []Option) (*connection, error) {
	conn := &connection{Prefix: DefaultPrefix}
	for _, opt := range opts {
		o := sealed.Open(opt)
		if err := o.Check(spec.Connection); err != nil {
			return nil, err
		}
		if err := opt.connect(conn); err != nil {
			return nil, fmt.Errorf("queue.%s: %w", o.Name, err)
		}
	}
	return conn, nil
}

func (conn *connection) open(ctx context.Context, client redis.UniversalClient) (*Client, error) {
	if err := connect.Check(ctx, client); err != nil {
		return nil, err
	}
	st, err := store.New(ctx, client, conn.Config)
	if err != nil {
		return nil, err
	}
	if !conn.allowEviction {
		servers, err := st.Servers(ctx)
		for _, server := range servers {
			err = errors.Join(err, server.Eviction())
		}
		if err != nil {
			return nil, err
		}
	}
	c := &Client{sealedStore: sealed.Seal(st), sealedTools: sealed.Lend(tools{conn.middleware}), store: st}
	c.enqueue = chain(c.send, conn.middleware...)
	return c, nil
}

// Close ends the client. If a worker on it still holds a task, the connection
// stays open until that is settled.
func (c *Client) Close() error { return c.store.Close() }

func connectionOption(name string, set func(*connection) error) Option {
	return Option{sealed.Seal(spec.Option{Name: name, Scope: spec.Connection}), set}
}

// Prefix starts every key with prefix in place of [DefaultPrefix], so that
// several applications can share one Redis. It is for [Open] and [New].
func Prefix(prefix string) Option {
	return connectionOption("Prefix", func(conn *connection) error {
		if strings.ContainsAny(prefix, "{}") {
			return fmt.Errorf("the prefix %q has a brace, which Redis would read as a hash tag", prefix)
		}
		conn.Prefix = prefix
		return spec.CheckName("prefix", prefix)
	})
}

// TLS gives [Open] the TLS settings for a rediss URL, such as a private CA or a
// client certificate.
func TLS(config *tls.Config) Option {
	return connectionOption("TLS", func(conn *connection) error {
		conn.tls = config
		return nil
	})
}

// AllowEviction lets [Open] and [New] connect to a Redis that evicts any key when
// it is full, and so can lose tasks.
func AllowEviction() Option {
	return connectionOption("AllowEviction", func(conn *connection) error {
		conn.allowEviction = true
		return nil
	})
}

// WaitForReplicas makes every enqueue wait until n replicas have the task, at
// the cost of their round trip. If they do not confirm it within timeout, the
// error is [ErrNotReplicated]. It is for [Open] and [New].
func WaitForReplicas(n int, timeout time.Duration) Option {
	return connectionOption("WaitForReplicas", func(conn *connection) error {
		if n < 1 || timeout <= 0 {
			return fmt.Errorf("it needs at least 1 replica and a positive timeout, and got %d and %s", n, timeout)
		}
		conn.Replicas, conn.ReplicaTimeout = n, timeout
		return nil
	})
}

// Use wraps every enqueue in middleware, the first outermost. Middleware sees
// the tasks of one call, one for [Client.Enqueue], and may replace them in the
// slice, as with [Task.With]. Once next returns they have their ids. It is for
// [Open] and [New].
func Use(middleware ...Middleware[[]Task]) Option {
	return connectionOption("Use", func(conn *connection) error {
		for _, m := range middleware {
			if m == nil {
				return errors.New("a middleware is nil")
			}
		}
		conn.middleware = append(conn.middleware, middleware...)
		return nil
	})
}
