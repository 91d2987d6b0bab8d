package queuetest

import (
	"time"

	"github.com/alicebob/miniredis/v2"
)

// A clock is the server's time: the real time plus all that has been skipped.
// Once set, the server's own stands still, so a run sets it as it goes.
type clock struct {
	server  *miniredis.Miniredis
	skipped time.Duration
}

func (c *clock) now() time.Time { return time.Now().Add(c.skipped) }

func (c *clock) tick() { c.server.SetTime(c.now()) }

// skipTo moves the clock forward to t, if that is ahead, and ages keys to match.
func (c *clock) skipTo(t time.Time) {
	ahead := max(t.Sub(c.now()), 0)
	c.skipped += ahead
	c.tick()
	c.server.FastForward(ahead)
}
