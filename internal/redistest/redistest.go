// Package redistest gives tests servers of their own on loopback: miniredis, a
// real server, replicas, sentinels and clusters, and a proxy that breaks calls.
// Everything that it starts ends with the test, or with the test's process.
//
// REBOUND_TEST_SERVER names the server binary, redis-server by default. Where
// there is none a test that needs it skips, or fails if REBOUND_TEST_REQUIRE is set.
package redistest

import (
	"net/url"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/connect"
	"github.com/reboundq/rebound/internal/embedded"
)

// Patience is how long a test waits for what should happen at once. It allows
// for a heavily loaded machine.
const Patience = 60 * time.Second

// Server is one server that a test owns.
type Server struct {
	t      testing.TB
	url    url.URL
	client *redis.Client
	// process is nil for miniredis.
	process *process
	mini    *embedded.Server
}

// Each runs f as two parallel subtests, on a fresh miniredis and a fresh real server.
func Each(t *testing.T, f func(t *testing.T, s *Server)) {
	t.Helper()
	t.Run("miniredis", func(t *testing.T) {
		t.Parallel()
		f(t, Mini(t))
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		f(t, Real(t))
	})
}

// Mini starts the embedded server.
func Mini(t testing.TB) *Server {
	t.Helper()
	mini, err := embedded.Start("")
	must(t, err)
	t.Cleanup(mini.Close)
	u, err := url.Parse(mini.URL())
	must(t, err)
	s := newServer(t, *u)
	s.mini = mini
	return s
}

// SetTime stops the clock of a server from Mini at the given time.
func (s *Server) SetTime(now time.Time) { s.mini.Miniredis().SetTime(now) }

func newServer(t testing.TB, u url.URL) *Server {
	t.Helper()
	client, _, err := connect.Dial(u.String(), nil)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return &Server{t: t, url: u, client: client.(*redis.Client)}
}

// URL is what a client connects to, with the login if there is one.
func (s *Server) URL() string { return s.url.String() }

// Addr is the host and port.
func (s *Server) Addr() string { return s.url.Host }

// Client is a connection with every right, for setting up and looking in. It
// is shared by the test and closed after it.
func (s *Server) Client() *redis.Client { return s.client }

// IsReal tells a real server from miniredis.
func (s *Server) IsReal() bool { return s.process != nil }

// Do runs one command, and fails the test if the server refuses it.
func (s *Server) Do(args ...any) {
	s.t.Helper()
	if err := s.client.Do(s.t.Context(), args...).Err(); err != nil {
		s.t.Fatalf("%v at %s: %v", args, s.Addr(), err)
	}
}

// User adds an ACL user with the given rules, and returns a URL that logs in as it.
func (s *Server) User(name, password string, rules ...string) string {
	s.t.Helper()
	args := []any{"acl", "setuser", name, "reset", "on", ">" + password}
	for _, rule := range rules {
		args = append(args, rule)
	}
	s.Do(args...)
	u := s.url
	u.User = url.UserPassword(name, password)
	return u.String()
}

// Eventually polls cond until it holds, and fails the test after Patience.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s waiting for: %s", Patience, what)
		}
		time.Sleep(pause)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
