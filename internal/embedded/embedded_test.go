package embedded_test

import (
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/embedded"
	"github.com/reboundq/rebound/internal/redistest"
)

func TestKeysExpire(t *testing.T) {
	t.Parallel()
	s := redistest.Mini(t)
	s.Do("set", "k", "v", "px", (50 * time.Millisecond).Milliseconds())
	redistest.Eventually(t, "the key to expire", func() bool { return s.Client().Exists(t.Context(), "k").Val() == 0 })
}

func TestItNeedsThePassword(t *testing.T) {
	t.Parallel()
	client := redis.NewClient(&redis.Options{Addr: redistest.Mini(t).Addr()})
	defer client.Close()
	if err := client.Eval(t.Context(), "return 1", nil).Err(); err == nil || !strings.Contains(err.Error(), "NOAUTH") {
		t.Fatalf("a script with no password: %v", err)
	}
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	// The port is out of range, so nothing could listen even if the guard let it by.
	if _, err := embedded.Start("0.0.0.0:99999"); err == nil || !strings.Contains(err.Error(), "only on loopback") {
		t.Fatalf("a wildcard address: %v", err)
	}
	s, err := embedded.Start(":0")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if !strings.HasPrefix(s.Addr(), "127.0.0.1:") {
		t.Fatalf("it listens on %s", s.Addr())
	}
}
