package redistest

import (
	"fmt"
	"strings"
	"time"
)

// Skew makes the server's clock seem d ahead, in whole seconds, to TIME and to
// scripts. Keys still expire by its true clock.
func (p *Proxy) Skew(d time.Duration) { p.skew.Store(int64(d / time.Second)) }

// skewedRedis hides a script's redis table behind one whose TIME is off.
const skewedRedis = `local real = redis
local redis = setmetatable({ call = function(name, ...)
  local reply = real.call(name, ...)
  if string.upper(name) == 'TIME' then reply[1] = tostring(reply[1] + (%d)) end
  return reply
end }, { __index = real })
`

func (p *Proxy) skewed(c Call) Call {
	seconds := p.skew.Load()
	if seconds == 0 {
		return c
	}
	if c.Name() == "time" {
		c = Call{"eval", "return redis.call('TIME')", "0"}
	}
	switch c.Name() {
	case "eval":
		c[1] = fmt.Sprintf(skewedRedis, seconds) + c[1]
	case "evalsha":
		c[1] = strings.Repeat("0", len(c[1])) // no such script, so the client sends the source
	}
	return c
}
