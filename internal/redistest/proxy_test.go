package redistest_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/connect"
	"github.com/reboundq/rebound/internal/redistest"
)

func dial(t *testing.T, url string) redis.UniversalClient {
	t.Helper()
	client, _, err := connect.Dial(url, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	if err := connect.Check(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	return client
}

func isIncr(c redistest.Call) bool { return c.Name() == "incr" }

func TestACutCallRunsOnlyIfCutAfter(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		proxy := redistest.NewProxy(t, s)
		client := dial(t, proxy.URL())
		for action, want := range map[redistest.Action]string{redistest.CutBefore: "", redistest.CutAfter: "1"} {
			s.Do("del", "n")
			proxy.Once(action, isIncr)
			if client.Incr(t.Context(), "n").Err() == nil {
				t.Errorf("action %d: the caller got a reply", action)
			}
			if got := client.Get(t.Context(), "n").Val(); got != want {
				t.Errorf("action %d: n = %q, want %q", action, got, want)
			}
		}
	})
}

func TestAHeldCallLandsAfterItsSenderGaveUp(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		proxy := redistest.NewProxy(t, s)
		client := dial(t, proxy.URL())
		caught, deliver := proxy.Hold(isIncr)
		failed := make(chan error)
		go func() { failed <- client.Incr(t.Context(), "n").Err() }()
		<-caught
		client.Close()
		if <-failed == nil || s.Client().Exists(t.Context(), "n").Val() != 0 {
			t.Fatal("the call was not held")
		}
		deliver()
		redistest.Eventually(t, "the late call", func() bool { return s.Client().Get(t.Context(), "n").Val() == "1" })
	})
}

func TestAHalfOpenConnectionIsSilentAndANewOneWorks(t *testing.T) {
	t.Parallel()
	proxy := redistest.NewProxy(t, redistest.Mini(t))
	client := dial(t, proxy.URL())
	proxy.HalfOpen()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if client.Ping(ctx).Err() == nil {
		t.Fatal("a half-open connection answered")
	}
	proxy.Delay(30 * time.Millisecond)
	start := time.Now()
	if err := client.Ping(t.Context()).Err(); err != nil || time.Since(start) < 30*time.Millisecond {
		t.Fatalf("a delayed ping took %s: %v", time.Since(start), err)
	}
}

func TestADurableServerKeepsItsDataThroughAKill(t *testing.T) {
	t.Parallel()
	s := redistest.Durable(t)
	s.Do("set", "k", "v")
	s.Restart()
	if got := s.Client().Get(t.Context(), "k").Val(); got != "v" {
		t.Fatalf("k = %q", got)
	}
}
