package worker

import (
	"math"
	"time"

	"github.com/reboundq/rebound/internal/store"
)

const (
	// Bounds on what is read ahead of free slots.
	maxAhead      = 2 * store.BatchSize
	maxAheadBytes = 8 << 20
	// minPatience is how long a task may wait in line before it is handed back,
	// on a fast link.
	minPatience = 50 * time.Millisecond
)

// demand is the part of a pool that decides how many tasks each feed may claim.
type demand struct {
	pace     pace
	credited int // credit that feeds have, or are spending
	meanSize int // of the tasks in the last claim
	// turn is the position of the feed that got credit last. A feed that was
	// empty rejoins there, and so has nothing saved up.
	turn float64
}

// grant shares out the room in the pool among the feeds that may have tasks, and
// pokes them.
func (p *pool) grant() {
	for spare := p.room(); spare > 0; {
		f := p.nextInTurn()
		if f == nil {
			return
		}
		// Larger steps share a large room as fairly, in fewer rounds.
		n := min(1+spare/32, f.room())
		p.turn = max(p.turn, f.turn)
		f.turn = p.turn + float64(n)/float64(f.weight)
		if f.credit += n; f.credit == n {
			f.poke()
		}
		p.credited += n
		spare -= n
	}
}

// room is how many more tasks the pool can take.
func (p *pool) room() int {
	bytesLeft := p.config.MaxBytes - p.heldBytes
	if p.draining || p.alone() || p.unreported > maxUnreported || bytesLeft <= 0 {
		return 0
	}
	size := max(p.meanSize, 1)
	slots := p.config.Concurrency + min(p.pace.ahead, maxAheadBytes/size) - p.running - p.lined
	return min(slots, 1+bytesLeft/size) - p.credited
}

func (p *pool) nextInTurn() *feed {
	var best *feed
	for _, f := range p.feeds {
		if f.more && !f.failing && f.room() > 0 && (best == nil || (!p.config.Strict && f.turn < best.turn)) {
			best = f
		}
	}
	return best
}

// room is how many more tasks the feed's own cap allows. A capped or limited
// queue gets no read-ahead.
func (f *feed) room() int {
	slots := f.slots
	if all := f.pool.config.Concurrency; f.limited && (slots == 0 || slots > all) {
		slots = all
	}
	if slots == 0 {
		return math.MaxInt
	}
	return slots - f.running - len(f.line) - f.credit - f.spending
}

// refund takes back the credit that a feed is spending and, with all set, the
// rest of what it has.
func (f *feed) refund(all bool) {
	f.pool.credited -= f.spending
	f.spending = 0
	if all {
		f.pool.credited -= f.credit
		f.credit = 0
	}
}

// handBackIdle returns the tasks that wait in a feed's line while another worker
// could start them, and says when to look again.
func (p *pool) handBackIdle(f *feed, now time.Time) (next time.Time) {
	if len(f.line) == 0 {
		return time.Time{}
	}
	patience := max(4*p.pace.horizon(), minPatience)
	if due := f.line[0].since.Add(patience); now.Before(due) && !p.draining {
		return due
	}
	stuck := p.draining || p.alone() || p.running >= p.config.Concurrency || p.loadedBytes >= p.config.MaxBytes
	if stuck && p.weed(f, func(t *task) bool {
		if t.loading == underway || (t == p.trial && !p.draining) {
			return false
		}
		p.handBack(t)
		return true
	}) > 0 {
		p.pace.reset()
		p.load()
	}
	return now.Add(patience)
}

// pace measures how fast tasks finish, to read ahead just what will start before
// the next claim can arrive. Slow tasks get no read-ahead.
type pace struct {
	ahead    int
	finished int     // since the last update
	recent   float64 // finished tasks, each counting less as it ages
	updated  time.Time
	trip     time.Duration // a call's round trip, smoothed
}

// horizon is how long the tasks read ahead should last.
func (p *pace) horizon() time.Duration { return 2*p.trip + 2*time.Millisecond }

func (p *pace) update(now time.Time) {
	window := float64(max(4*p.horizon(), 20*time.Millisecond))
	p.recent = p.recent*math.Exp(-float64(max(now.Sub(p.updated), 0))/window) + float64(p.finished)
	p.finished, p.updated = 0, now
	p.ahead = int(min(p.recent*float64(p.horizon())/window, maxAhead))
}

func (p *pace) timed(trip time.Duration) {
	const longest = 100 * time.Millisecond // a slower call is a stall, not the link
	p.trip += (min(trip, longest) - p.trip) / 8
}

func (p *pace) reset() { p.ahead, p.finished, p.recent = 0, 0, 0 }
