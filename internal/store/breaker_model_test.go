package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/internal/redistest"
)

// In the model no state ends until the test says so.
var modelSettings = &BreakerSettings{Threshold: 2, Probes: 2, Window: 1e8, Cooldown: 1e8, MaxCooldown: 1e8, Ramp: 1e9}

// modelBreaker is what the breaker of one key should be.
type modelBreaker struct {
	key, state      string
	failures, batch int
	parked, probes  []string
	// over is set once the time of its state has run out.
	over bool
}

// breakerModel adds breakers to the model of a queue.
type breakerModel struct {
	*model
	breakers []*modelBreaker
	// turns holds the turns of the call under way, and told each lease's last news.
	turns []string
	told  map[*Lease]map[string]string
}

func (m *breakerModel) turn(b *modelBreaker, state string) {
	b.state, b.over, b.batch = state, state == BreakerRamping, 2
	m.turns = append(m.turns, b.key+" "+state)
	if state == BreakerOpen {
		b.failures = 0
	}
}

// report settles some of a worker's tasks, each under a breaker, and claims more.
func (m *breakerModel) report(t *rapid.T) {
	w := rapid.SampledFrom(m.workers).Draw(t, "worker")
	var settle []*Claimed
	w.held = slices.DeleteFunc(w.held, func(c *Claimed) bool {
		if rapid.IntRange(0, 3).Draw(t, "still running") == 3 {
			return false
		}
		c.Key, c.Breaker = rapid.SampledFrom(m.breakers).Draw(t, "breaker").key, &BreakerReport{Settings: modelSettings}
		c.Breaker.Verdict = rapid.SampledFrom([]Verdict{Failing, "", Failing, "", Healthy}).Draw(t, "verdict")
		for _, b := range m.breakers {
			if slices.Contains(b.probes, c.Ref) {
				c.Key, c.Breaker.Probe = b.key, true
				c.Breaker.Verdict = rapid.SampledFrom([]Verdict{Healthy, Failing}).Draw(t, "probe")
			}
		}
		switch {
		case c.Breaker.Verdict == Healthy:
			delete(m.records, c.Ref)
		case c.Breaker.Verdict == Failing && !c.Breaker.Probe:
			c.Outcome, c.Delay = Retry, time.Hour
			m.sets[StateRetrying] = append(m.sets[StateRetrying], c.Ref)
		default:
			c.Outcome = Park
		}
		settle = append(settle, c)
		return true
	})
	for _, b := range m.breakers {
		m.judge(b, slices.DeleteFunc(slices.Clone(settle), func(c *Claimed) bool { return c.Key != b.key }))
	}
	m.call(t, w, settle)

	answer, err := w.lease.Exchange(m.ctx, Exchange{Want: rapid.IntRange(0, 6).Draw(t, "want")}, passing)
	m.ready = m.ready[len(m.take(t, w, answer, err)):]
}

func (m *breakerModel) judge(b *modelBreaker, tasks []*Claimed) {
	for _, c := range tasks {
		if at := slices.Index(b.probes, c.Ref); at >= 0 && c.Breaker.Verdict == Healthy {
			b.probes = nil
			m.turn(b, BreakerRamping)
		} else if at >= 0 {
			if b.probes = slices.Delete(b.probes, at, at+1); b.state == BreakerProbing {
				m.turn(b, BreakerOpen)
			}
		}
	}
	for _, c := range tasks {
		switch {
		case c.Outcome == Park:
			b.parked = append(b.parked, c.Ref)
		case c.Breaker.Probe || b.state == BreakerOpen || b.state == BreakerProbing:
		case c.Breaker.Verdict == Healthy:
			b.failures = 0
		default:
			if b.failures++; b.failures == modelSettings.Threshold {
				m.turn(b, BreakerOpen)
			}
		}
	}
}

// step takes a breaker as far as it can go. Redis chooses the probes.
func (m *breakerModel) step(t *rapid.T, b *modelBreaker, stored Breaker) {
	slices.Sort(b.parked)
	release := func(n int) {
		n = min(n, len(b.parked))
		m.ready, b.parked = append(m.ready, b.parked[:n]...), b.parked[n:]
	}
	switch idle := len(b.parked)+len(b.probes) == 0; {
	case b.state == BreakerClosed:
		if release(len(b.parked)); b.over {
			b.failures = 0
		}
	case !b.over:
	case b.state == BreakerOpen:
		m.turn(b, BreakerProbing)
	case idle:
		m.turn(b, BreakerClosed)
	case b.state == BreakerRamping:
		release(b.batch)
		b.batch *= 2
	}
	for _, ref := range stored.Probes {
		if at := slices.Index(b.parked, ref); at >= 0 && b.state == BreakerProbing {
			m.ready, b.probes, b.parked = append(m.ready, ref), append(b.probes, ref), slices.Delete(b.parked, at, at+1)
		}
	}
	if n := len(b.probes); n > modelSettings.Probes || (b.state == BreakerProbing && n < modelSettings.Probes && len(b.parked) > 0) {
		t.Fatalf("%+v has %d probes", b, n)
	}
	b.over = false
}

// call makes an exchange that may be lost once, and compares all that it says.
func (m *breakerModel) call(t *rapid.T, w *modelWorker, settle []*Claimed) {
	m.shake(t)
	answer, err := w.lease.Exchange(m.ctx, Exchange{Settle: settle, Breakers: true}, passing)
	m.take(t, w, answer, err)
	if m.told[w.lease] == nil {
		m.told[w.lease] = map[string]string{}
	}
	for _, b := range answer.Breakers.Changed {
		m.told[w.lease][b.Name.Key] = b.State
	}
	all, err := m.queue.Breakers(m.ctx)
	if err != nil {
		t.Fatal(err)
	}
	m.sets[StateWaiting] = nil
	for _, b := range m.breakers {
		stored := Breaker{State: BreakerClosed}
		if at := slices.IndexFunc(all, func(s Breaker) bool { return s.Name.Key == b.key }); at >= 0 {
			if stored = all[at]; m.told[w.lease][b.key] != stored.State {
				t.Fatalf("the worker takes %+v to be %q", stored, m.told[w.lease][b.key])
			}
		}
		m.step(t, b, stored)
		if stored.State != b.state || stored.Failures != b.failures || int(stored.Parked) != len(b.parked) || !sameRefs(stored.Probes, b.probes) {
			t.Fatalf("the breaker is %+v, want %+v", stored, b)
		}
		m.sets[StateWaiting] = append(m.sets[StateWaiting], b.parked...)
	}

	var turns []string
	for _, b := range answer.Breakers.Turned {
		turns = append(turns, b.Name.Key+" "+b.State)
	}
	ready := m.client.LRange(m.ctx, m.queue.key("ready"), 0, -1).Val()
	if !sameRefs(turns, m.turns) || !sameRefs(ready, m.ready) {
		t.Fatalf("the turns are %q and ready is %q, want %q and %q", turns, ready, m.turns, m.ready)
	}
	m.turns, m.ready = nil, ready
}

// elapse ends the time of a breaker's state.
func (m *breakerModel) elapse(t *rapid.T) {
	const backdate = `local stored = redis.call('HGET', KEYS[1], ARGV[1])
		if not stored then return 0 end
		local b = cjson.decode(stored)
		b.ends = 1
		redis.call('HSET', KEYS[1], ARGV[1], cjson.encode(b))
		redis.call('ZADD', KEYS[2], 1, ARGV[1])
		return redis.call('HSET', KEYS[3], 'breaker', 1)`
	b := rapid.SampledFrom(m.breakers).Draw(t, "breaker")
	keys := []string{m.queue.key("breakers"), m.queue.key("breaker_steps"), m.queue.key("meta")}
	if err := m.client.Eval(m.ctx, backdate, keys, "k\n"+b.key).Err(); err != nil {
		t.Fatal(err)
	}
	b.over = true
	m.call(t, rapid.SampledFrom(m.workers).Draw(t, "worker"), nil)
}

// cancelParked has an operator cancel a task that a breaker holds.
func (m *breakerModel) cancelParked(t *rapid.T) {
	if len(m.sets[StateWaiting]) == 0 {
		t.Skip("nothing is parked")
	}
	ref := rapid.SampledFrom(m.sets[StateWaiting]).Draw(t, "task")
	m.shake(t)
	if _, err := m.queue.Cancel(m.ctx, []string{ref}); err != nil {
		t.Fatal(err)
	}
	delete(m.records, ref)
	for _, b := range m.breakers {
		b.parked = slices.DeleteFunc(b.parked, func(other string) bool { return other == ref })
	}
	m.call(t, m.workers[0], nil)
}

func TestBreakersFollowTheirModelThroughResendsAndExpiries(t *testing.T) {
	t.Parallel()
	checkModel(t, redistest.Real(t), func(t *rapid.T, queue *model) {
		m := &breakerModel{model: queue, told: map[*Lease]map[string]string{}, breakers: []*modelBreaker{
			{key: "", state: BreakerClosed}, {key: "b", state: BreakerClosed},
		}}
		for range 6 {
			m.enqueue(t)
		}
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "enqueue": m.enqueue, "a report": m.report, "another report": m.report, "report": m.report,
			"elapse": m.elapse, "cancel": m.cancelParked, "expire": m.expire, "deliver late": m.deliverLate,
		})
	})
}

func TestTheAuditFindsEachWayInWhichParkedTasksCanBeStranded(t *testing.T) {
	t.Parallel()
	client, ctx := redistest.Real(t).Client(), t.Context()
	store, err := New(ctx, client, Config{Prefix: "audit"})
	if err != nil {
		t.Fatal(err)
	}
	for want, damage := range map[string]func(q *Queue){
		"is not waiting":        func(q *Queue) { client.Del(ctx, q.key("waiting")) },
		"missing or damaged":    func(q *Queue) { client.HSet(ctx, q.key("breakers"), "k\n", "{") },
		"0 have a next step":    func(q *Queue) { client.Del(ctx, q.key("breaker_steps")) },
		"before workers would ": func(q *Queue) { client.HDel(ctx, q.key("meta"), "breaker") },
	} {
		q, c := store.Queue(want), new(Claimed)
		lease := q.NewLease(WorkerInfo{}, time.Minute)
		if _, err := q.Submit([]Encoded{(&Record{Ref: store.NewRef(false), Kind: "k"}).Encode()}).Wait(ctx); err != nil {
			t.Fatal(err)
		}
		answer, err := lease.Exchange(ctx, Exchange{Want: 1}, passing)
		if err != nil {
			t.Fatal(err)
		}
		answer.Decode(0, c)
		c.Outcome, c.Breaker = Park, &BreakerReport{Settings: &BreakerSettings{Threshold: 1, Cooldown: 1e8, MaxCooldown: 1e8}, Verdict: Failing}
		if _, err := lease.Exchange(ctx, Exchange{Settle: []*Claimed{c}, Breakers: true}, passing); err != nil {
			t.Fatal(err)
		}
		damage(q)
		if problems, err := q.Audit(ctx); !strings.Contains(strings.Join(problems, "\n"), want) {
			t.Errorf("the audit found %q (%v), want %q", problems, err, want)
		}
	}
}

func TestARampDoublesItsBatchesAndNoCallLetsMoreThanOneGo(t *testing.T) {
	t.Parallel()
	const tasks = 4 * 512
	client, ctx := redistest.Real(t).Client(), t.Context()
	store, err := New(ctx, client, Config{Prefix: "ramp"})
	if err != nil {
		t.Fatal(err)
	}
	q := store.Queue("q")
	lease := q.NewLease(WorkerInfo{}, time.Minute)
	exchange := func(e Exchange) (claimed []*Claimed) {
		e.Breakers = true
		answer, err := lease.Exchange(ctx, e, passing)
		if err != nil {
			t.Fatal(err)
		}
		for i := range answer.Len() {
			claimed = append(claimed, new(Claimed))
			answer.Decode(i, claimed[i])
		}
		return claimed
	}
	for range tasks / 256 {
		batch := make([]Encoded, 256)
		for i := range batch {
			batch[i] = (&Record{Ref: store.NewRef(false), Kind: "k"}).Encode()
		}
		if _, err := q.Submit(batch).Wait(ctx); err != nil {
			t.Fatal(err)
		}
	}
	settings := &BreakerSettings{Threshold: 1, Probes: 1, Window: 1e8, Cooldown: 1, MaxCooldown: 1, Ramp: 9}
	var held []*Claimed
	for len(held) < tasks {
		held = append(held, exchange(Exchange{Want: 256})...)
	}
	for batch := range slices.Chunk(held, 256) {
		for _, c := range batch {
			c.Outcome, c.Breaker = Park, &BreakerReport{Settings: settings, Verdict: Failing}
		}
		exchange(Exchange{Settle: batch})
	}
	var probes []*Claimed
	redistest.Eventually(t, "a probe is let go", func() bool { probes = exchange(Exchange{Want: 10}); return len(probes) > 0 })
	probes[0].Breaker = &BreakerReport{Settings: settings, Verdict: Healthy, Probe: true}

	var batches []int64
	released := int64(0)
	redistest.Eventually(t, "all are let go", func() bool {
		exchange(Exchange{Settle: probes})
		if ready := client.LLen(ctx, q.key("ready")).Val(); ready > released {
			batches, released = append(batches, ready-released), ready
		}
		probes = nil
		return released == tasks-1
	})
	if want := []int64{2, 4, 8, 16, 32, 64, 128, 256, 512, 512, 512, 1}; !slices.Equal(batches, want) {
		t.Errorf("the batches are %v, want %v", batches, want)
	}
}
