package store

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

var (
	exchangeScript = leaseScript("exchange")
	adoptScript    = leaseScript("adopt")
)

// Lease is one incarnation of a worker on one queue, and the tasks that it
// holds. One goroutine at a time may use it. After ErrStale it is of no more use.
type Lease struct {
	queue    *Queue
	id       string
	key      any
	info     string
	duration time.Duration
	declared []any // the limits that its first call brings

	seq     int64
	holding int
	trial   string
	// listed is until when Redis lists the worker as idle; 0 while it is busy.
	listed int64
	// seen is the last change of a breaker that the worker was told of.
	seen int64
}

// NewLease returns a new incarnation, which joins the queue with its first call.
func (q *Queue) NewLease(info WorkerInfo, duration time.Duration) *Lease {
	id := q.store.NewRef(false)
	encoded, _ := json.Marshal(info) // plain fields
	return &Lease{queue: q, id: id, key: q.workerKey(id), info: string(encoded), duration: duration}
}

// Holding is how many tasks the lease holds.
func (l *Lease) Holding() int { return l.holding }

// claim is the tasks that one call handed out. Redis keeps those not yet
// settled as one string, which costs far less than a member for each.
type claim struct {
	seq     int64
	refs    []string // "" once settled
	left    int
	touched bool
}

// Claimed is a task that a lease holds.
type Claimed struct {
	// Record lies apart, which keeps it and a worker's task under 512 bytes each. Go
	// makes and collects two such objects faster than one of their sum.
	*Record
	// Outcome is what to do with the task, and Delay when it is due again.
	Outcome Outcome
	Delay   time.Duration
	// Breaker is what to tell the task's circuit breaker, if anything.
	Breaker *BreakerReport

	claim   *claim
	index   int
	stored  string   // the new record, if it changed
	effects *effects // see Stage
}

// Rewrite makes the task's outcome store its record as it is now.
func (c *Claimed) Rewrite() { c.stored = c.encode() }

// keyedWeight counts for the work of passing on a turn or a token, so that a call
// does no more of that than fits in its time.
const keyedWeight = BatchBytes / 256

// SettleSize is how many bytes the task's outcome adds to a call.
func (c *Claimed) SettleSize() int {
	size := 0
	if c.Key != "" {
		size = keyedWeight
	}
	if c.effects != nil {
		size += c.effects.size()
	}
	if c.stored == "" {
		return size
	}
	return size + len(c.stored) + c.historyApart
}

// Outcome is how a claimed task leaves a worker.
type Outcome uint8

// The outcomes. Back is for a task that goes to the head of the list, Lost for
// one whose record is missing, and Park for one that waits for its breaker.
const (
	Done Outcome = iota
	Dead
	Lost
	Back
	Retry
	Later
	Park
)

// outcomeLists names the argument of exchange.lua that takes each outcome.
var outcomeLists = [...]string{Done: "done", Dead: "dead", Lost: "lost", Back: "back", Retry: "retrying", Later: "scheduled", Park: "waiting"}

// Exchange is what a worker has to say in one call.
type Exchange struct {
	// Settle is the tasks whose Outcome is set, within the limits of a batch.
	Settle []*Claimed
	// Want is the most tasks to claim.
	Want int
	// Trial is the ref of the suspect task that the worker runs, if any.
	Trial string
	// Breakers asks for news of the queue's circuit breakers.
	Breakers bool
	// Leave ends the incarnation, which must then hold nothing.
	Leave bool
}

// Answer is what a worker learns from one call. Times are on Redis's clock.
type Answer struct {
	Now int64
	// More is set if the ready list may have tasks left.
	More bool
	// Due is when a task next falls due or the rate allows another, or 0.
	Due int64
	// Limited is set if the queue has a limit on its rate or concurrency.
	Limited bool
	// First is the other worker whose lease ends soonest, at Expiry. An expiry
	// of 0 is a lease that is revoked and still holds tasks.
	First  string
	Expiry int64
	// Outbox is set if letters wait for Relay.
	Outbox bool
	// Replayed is the time of the queue's last replay.
	Replayed int64
	// Blamed is the suspect that an adopted task's worker was running.
	Blamed   string
	Breakers BreakerNews
	// Cancel has the refs of the held tasks that an operator has cancelled.
	Cancel []string

	claim   *claim
	records []string
}

// Len is how many tasks the call claimed.
func (a *Answer) Len() int { return len(a.records) }

// Decode reads the i'th claimed task into a zero Claimed.
func (a *Answer) Decode(i int, into *Claimed) {
	into.Record, into.claim, into.index = new(Record), a.claim, i
	into.decode(a.claim.refs[i], a.records[i])
	into.Revive(a.Replayed)
}

// Exchange stores outcomes, renews the lease and claims tasks. It sends the call
// until it is answered or failed, which sees each error, returns false. After
// any error the lease is of no more use.
func (l *Lease) Exchange(ctx context.Context, e Exchange, failed func(error) bool) (*Answer, error) {
	l.holding -= len(e.Settle)
	renew := l.queue.store.Now()+2*l.duration.Milliseconds() > l.listed
	a := make(args, 0, 48+len(e.Settle)).settlements(e.Settle).
		add("worker", l.id).add("lease", l.duration.Milliseconds()).
		add("want", e.Want).add("holding", l.holding).flag("renew", renew).flag("leave", e.Leave)
	if e.Breakers {
		a = a.breakerReports(e.Settle).add("seen", l.seen)
	}
	if l.seq == 0 {
		a = a.add("info", l.info).add("limit", l.declared...)
	}
	if e.Trial != l.trial {
		a, l.trial = a.add("trial", e.Trial), e.Trial
	}

	c := l.queue.newCall(exchangeScript, a)
	l.queue.addEffects(c, e.Settle)
	answer, err := l.call(ctx, c, failed)
	switch {
	case err != nil:
	case l.holding > 0:
		l.listed = 0
	case renew:
		l.listed = answer.Now + 4*l.duration.Milliseconds()
	}
	return answer, err
}

// Adopt revokes the lease of a worker, if it still ends at expiry, and claims a
// batch of its tasks. It sends the call as Exchange does.
func (l *Lease) Adopt(ctx context.Context, lapsed string, expiry int64, failed func(error) bool) (*Answer, error) {
	c := l.queue.newCall(adoptScript, args{}.add("worker", l.id).add("lease", l.duration.Milliseconds()).
		add("lapsed", lapsed).add("expiry", expiry).add("want", BatchSize))
	c.other = l.queue.workerKey(lapsed)
	l.listed = 0
	return l.call(ctx, c, failed)
}

func (l *Lease) call(ctx context.Context, c *call, failed func(error) bool) (*Answer, error) {
	l.seq++
	c.own, c.seq = l.key, l.seq
	// The first try is short, so that a dead connection is replaced within the
	// lease. Later ones are longer, so that a slow link gets through.
	timeout := min(max(l.duration/5, 250*time.Millisecond), attemptTimeout)
	for failures := 0; ; failures++ {
		r, err := l.queue.attempt(ctx, c, min(timeout<<min(failures/2, 4), attemptTimeout))
		switch {
		case err == nil && r.has("stale"):
			return nil, ErrStale
		case err == nil:
			return l.answer(r), nil
		}
		if err = l.queue.store.explain(err); !failed(err) || !Pause(ctx, failures) {
			return nil, err
		}
	}
}

func (l *Lease) answer(r reply) *Answer {
	a := &Answer{
		Now: r.now, More: r.has("more"), Due: r.least("due"), First: r.text("first"), Expiry: r.number("expiry"),
		Outbox: r.has("outbox"), Replayed: r.number("replayed"), Blamed: r.text("blamed"),
		Cancel: splitRefs(r.text("cancel")), Limited: r.has("limited"),
	}
	l.hearBreakers(r, a)
	if n := len(r.items) - 1; n > 0 {
		a.records = r.items[:n]
		a.claim = &claim{seq: l.seq, refs: splitRefs(r.items[n]), left: n}
		l.holding += n
	}
	return a
}

// settlements appends the outcomes, and what they leave of their claims.
func (a args) settlements(tasks []*Claimed) args {
	if len(tasks) == 0 {
		return a
	}
	var (
		outcomes                          [len(outcomeLists)][]any
		records, histories, kept, emptied []any
		touched                           []*claim
	)
	outcomes[tasks[0].Outcome] = make([]any, 0, len(tasks))
	for _, t := range tasks {
		list := &outcomes[t.Outcome]
		if t.Outcome == Retry || t.Outcome == Later {
			*list = append(*list, Millis(t.Delay))
		}
		if t.Outcome != Park { // breakerReports lists those
			*list = append(*list, &t.Ref)
		}
		if t.stored != "" {
			records = append(records, &t.Ref, &t.stored)
			if t.historyApart > 0 && t.history != "" {
				histories = append(histories, &t.Ref, &t.history)
			}
		}
		c := t.claim
		c.refs[t.index] = ""
		c.left--
		if !c.touched {
			c.touched, touched = true, append(touched, c)
		}
	}
	for _, c := range touched {
		if c.touched = false; c.left == 0 {
			emptied = append(emptied, c.seq)
		} else {
			kept = append(kept, c.seq, strings.Join(c.refs, ""))
		}
	}
	for outcome, list := range outcomes {
		a = a.add(outcomeLists[outcome], list...)
	}
	return a.add("tasks", records...).add("histories", histories...).
		add("kept", kept...).add("emptied", emptied...).add("settled", len(tasks))
}
