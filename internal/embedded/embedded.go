// Package embedded runs an in-memory stand-in for Redis inside the process,
// for demos and tests. It suits small queues, and keeps nothing once closed.
package embedded

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// expiryTick is how often keys with a TTL are aged.
const expiryTick = 100 * time.Millisecond

// Server is a running embedded server.
type Server struct {
	mini     *miniredis.Miniredis
	addr     string
	password string
	closing  chan struct{}
	ticker   sync.WaitGroup
	once     sync.Once
}

// Start serves on addr, or on a free port if addr is empty. Scripts sent to
// miniredis can read the host's files, so it listens only on loopback and
// behind a random password.
func Start(addr string) (*Server, error) {
	host, port, err := net.SplitHostPort(cmp.Or(addr, ":0"))
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded server: %w", err)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("the embedded server listens only on loopback, not on %s: use 127.0.0.1:%s", host, port)
	}
	s := &Server{mini: miniredis.NewMiniRedis(), password: rand.Text(), closing: make(chan struct{})}
	s.mini.RequireAuth(s.password)
	if err := s.mini.StartAddr(net.JoinHostPort(host, port)); err != nil {
		return nil, fmt.Errorf("cannot start the embedded server: %w", err)
	}
	s.addr = s.mini.Addr()
	s.ticker.Go(s.expire)
	return s, nil
}

// expire runs the TTLs, which miniredis leaves standing still.
func (s *Server) expire() {
	ticker := time.NewTicker(expiryTick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-s.closing:
			return
		case now := <-ticker.C:
			s.mini.FastForward(now.Sub(last))
			last = now
		}
	}
}

// URL is what a client connects to. It holds the password.
func (s *Server) URL() string { return "redis://:" + s.password + "@" + s.addr }

// Addr is the host and port.
func (s *Server) Addr() string { return s.addr }

// Miniredis gives the server itself, for a test that moves its clock.
func (s *Server) Miniredis() *miniredis.Miniredis { return s.mini }

// Close stops the server and drops its data. It is safe to call twice.
func (s *Server) Close() {
	s.once.Do(func() {
		close(s.closing)
		s.ticker.Wait()
		s.mini.Close()
	})
}
