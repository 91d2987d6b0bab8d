package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/reboundq/rebound/queue"
)

// Connection is the flags that say where the tasks are. The worker's file takes the same keys.
type Connection struct {
	Redis         string `toml:"redis" placeholder:"URL" help:"Redis URL (else $$REBOUND_REDIS_URL, $$REDIS_URL, redis://localhost:6379)."`
	Prefix        string `toml:"prefix" placeholder:"NAME" help:"Prefix of all keys (else $$REBOUND_PREFIX)."`
	AllowEviction bool   `toml:"allow_eviction" env:"REBOUND_ALLOW_EVICTION" help:"Accept a server whose memory policy can evict tasks."`
}

// Open connects to the server that the flags, or else the environment, name.
func (c *Connection) Open(ctx context.Context, options ...queue.Option) (*queue.Client, error) {
	if prefix := cmp.Or(c.Prefix, os.Getenv("REBOUND_PREFIX")); prefix != "" {
		options = append(options, queue.Prefix(prefix))
	}
	if c.AllowEviction {
		options = append(options, queue.AllowEviction())
	}
	url := cmp.Or(c.Redis, os.Getenv("REBOUND_REDIS_URL"), os.Getenv("REDIS_URL"), "redis://localhost:6379")
	return queue.Open(ctx, url, options...)
}
