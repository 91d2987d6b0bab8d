package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// patience is how long a call is tried again before its caller gets an error.
	patience = 10 * time.Second
	// attemptTimeout bounds one try, so that a dead connection is soon replaced.
	attemptTimeout = 4 * time.Second
	// byteTime is added for each byte that a call sends: the pace of a slow link.
	byteTime = 4 * time.Microsecond
	// callLife is how long a write may be on its way. It is shorter than the
	// life of a receipt in shared/prelude.lua.
	callLife = time.Minute
	// maxPause is the longest wait between tries. It is short so that workers
	// renew their leases soon after an outage.
	maxPause = 400 * time.Millisecond
)

// call is one run of a script. It is sent unchanged until it gets an answer.
type call struct {
	script *script
	own    any   // K.own, if the script uses it
	other  any   // K.other, likewise
	extra  []any // more keys, after the queue's
	seq    int64 // 0 for a read
	args   args
	// replicate makes the call wait for the replicas that the store asks for.
	replicate bool
	// unsure is set once a try may have reached Redis without an answer.
	unsure bool
	// written is set once go-redis has begun to send the present try.
	written bool
	// sender is set if its receipt guards the call. Unlike a lease, that expires.
	sender *sender
	// deadline is when Redis starts to refuse it.
	deadline int64
}

// number is a call as its own argument seq. That go-redis asks for its text is the
// only sign that a try got past the dial, the pool and the login.
type number call

func (n *number) MarshalBinary() ([]byte, error) {
	n.written = true
	return strconv.AppendInt(nil, n.seq, 10), nil
}

// pinned reports whether the call must keep its deadline: with a later one it
// could arrive after the proof that it ran is gone.
func (c *call) pinned() bool { return c.sender != nil && c.unsure }

func (q *Queue) newCall(s *script, a args) *call {
	return &call{script: s, args: a}
}

// once is a command that go-redis never sends again by itself, so that a failed
// try tells whether Redis may have seen it.
type once struct{ *redis.StringSliceCmd }

func (once) NoRetry() bool { return true }

// send makes one try at a call.
func (q *Queue) send(ctx context.Context, c *call) (reply, error) {
	for tries := 0; ; tries++ {
		r, err := q.evaluate(ctx, c)
		if err != nil {
			return reply{}, err
		}
		q.store.setClock(r.now)
		stored, refused := r.note("format")
		switch {
		case refused && stored != "":
			return reply{}, fmt.Errorf("%w: queue %q is stored in format %.20q, and this version of Rebound reads format %s (upgrade it)",
				ErrNewerFormat, q.name, stored, format)
		case !refused && !r.has("late"):
			return r, nil
		case !refused && c.pinned():
			return reply{}, errOverdue
		case tries == 3:
			return reply{}, errUnsettled
		case refused:
			if err := q.register(ctx); err != nil {
				return reply{}, err
			}
		}
	}
}

func (q *Queue) evaluate(ctx context.Context, c *call) (reply, error) {
	source, sha := c.script.text()
	command := make(args, 0, 5+c.script.keys+len(c.extra)+len(c.args))
	command = append(append(command, "evalsha", sha, c.script.keys+len(c.extra)), q.keys[:c.script.keys]...)
	command = append(command, c.extra...)
	if c.own != nil {
		command[3+ownKey] = c.own
	}
	if c.other != nil {
		command[3+otherKey] = c.other
	}
	if c.seq > 0 && !c.pinned() {
		c.deadline = q.store.Now() + callLife.Milliseconds()
	}
	command = append(append(command, (*number)(c), c.deadline), c.args...)

	flat, err := q.process(ctx, c, command)
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		command[0], command[1] = "eval", source
		flat, err = q.process(ctx, c, command)
	}
	if err != nil {
		// The hooks of a caller's own client may send a command in ways that leave no sign.
		c.unsure = c.unsure || (mayHaveRun(err) && (c.written || !q.store.config.Owned))
		q.store.reroute(err)
		return reply{}, err
	}
	return parseReply(flat)
}

func (q *Queue) process(ctx context.Context, c *call, command args) ([]string, error) {
	cmd := once{redis.NewStringSliceCmd(ctx, command...)}
	c.written = false
	if c.replicate {
		return q.processReplicated(ctx, cmd)
	}
	err := q.store.client.Process(ctx, cmd)
	return cmd.Val(), err
}

// attempt is send, bounded in time.
func (q *Queue) attempt(ctx context.Context, c *call, timeout time.Duration) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return q.send(ctx, c)
}

// persist repeats try through passing faults, until patience or ctx runs out,
// or again, if given, says no.
func persist(ctx context.Context, again func() bool, try func() error) error {
	var first time.Time
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || !passing(err) || (again != nil && !again()) {
			return err
		}
		if failures == 0 {
			first = time.Now()
		}
		if time.Since(first) > patience {
			return err
		}
		if !Pause(ctx, failures) {
			if errors.Is(err, ctx.Err()) {
				return err
			}
			return fmt.Errorf("%w (%w)", err, ctx.Err())
		}
	}
}

// ask repeats a plain read through passing faults.
func (s *Store) ask(ctx context.Context, try func() error) error {
	return s.explain(persist(ctx, nil, func() error {
		err := try()
		s.reroute(err)
		return err
	}))
}

// reroute has a cluster client look for a failover after a node gave no answer.
// By itself go-redis keeps calling the dead node for a minute.
func (s *Store) reroute(err error) {
	if cluster, ok := s.client.(*redis.ClusterClient); ok && err != nil && !isRefusal(err) {
		cluster.ReloadState(s.life)
	}
}

// Pause waits before the next try at something that has failed that many times
// before. It reports false if ctx ended first.
func Pause(ctx context.Context, failures int) bool {
	pause := min(2*time.Millisecond<<min(failures, 10), maxPause)
	timer := time.NewTimer(pause/2 + rand.N(pause/2))
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// run sends a call until it is answered.
func (q *Queue) run(ctx context.Context, c *call, again func() bool) (r reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	timeout := attemptTimeout + time.Duration(c.args.bytes())*byteTime
	if c.replicate {
		timeout += q.store.config.ReplicaTimeout
	}
	err = persist(ctx, again, func() error {
		r, err = q.attempt(ctx, c, timeout)
		return err
	})
	return r, err
}

// read runs a script that changes nothing.
func (q *Queue) read(ctx context.Context, s *script, a args) (reply, error) {
	r, err := q.run(ctx, q.newCall(s, a), nil)
	return r, q.store.explain(err)
}

// write runs a script once, however often it has to be sent. The error is
// ErrUnknownOutcome if it may have run.
func (q *Queue) write(ctx context.Context, s *script, a args) (reply, error) {
	return q.writeCall(ctx, q.newCall(s, a), nil)
}

func (q *Queue) writeCall(ctx context.Context, c *call, again func() bool) (reply, error) {
	q.sign(c)
	defer q.senders.give(c)
	r, err := q.run(ctx, c, again)
	err = q.store.explain(err)
	if err != nil && c.unsure {
		err = fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return r, err
}

// sign gives a write its sender and its number, unless it has them.
func (q *Queue) sign(c *call) {
	if c.sender == nil {
		c.sender = q.senders.take(q)
		c.sender.seq++
		c.own, c.seq = c.sender.receipt, c.sender.seq
	}
}

// sender numbers its calls and makes one at a time, so one receipt covers them.
type sender struct {
	receipt any
	seq     int64
}

// senders holds those not in a call. The one used last is used next, which
// keeps the number of receipts in Redis small.
type senders struct {
	mu   sync.Mutex
	idle []*sender
}

func (s *senders) take(q *Queue) *sender {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return &sender{receipt: q.key("receipt:" + q.store.NewRef(false))}
	}
	last := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return last
}

// give takes back the sender of a call that has ended.
func (s *senders) give(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle, c.sender = append(s.idle, c.sender), nil
}
