package queuetest

import (
	"strings"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// A clock is the server's time: the real time plus all that has been skipped.
type clock struct {
	server *miniredis.Miniredis

	mu      sync.Mutex
	skipped time.Duration
}

// drive makes c the clock of m. Once set, the server's own stands still, so c sets
// it before each script, which is where Rebound reads the time. It cannot do so
// before every command: those that a script calls come with the server locked.
func (c *clock) drive(m *miniredis.Miniredis) {
	c.server = m
	m.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) (handled bool) {
		if strings.HasPrefix(command, "EVAL") {
			c.tick()
		}
		return false
	})
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.skipped)
}

// tick holds the lock throughout, so that an earlier time never replaces a later.
func (c *clock) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.server.SetTime(time.Now().Add(c.skipped))
}

// skipTo moves the clock forward to t, if that is ahead, and ages keys to match.
func (c *clock) skipTo(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ahead := max(time.Until(t)-c.skipped, 0)
	c.skipped += ahead
	c.server.FastForward(ahead)
}
