package store

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/internal/redistest"
)

// keyModel holds the promises of keys, order, uniqueness and limits. It says what
// may be handed out and what must be, and leaves the order among keys open.
type keyModel struct {
	*model
	limits Limits
	// live is the live tasks in the order in which they entered.
	live  []*Record
	state map[string]string
	dead  []*Record
	// counted is the running tasks that started under a limit per key.
	counted map[string]bool
	// kept maps the unique keys held after a success to their tasks.
	kept map[string]string
}

// twin returns the id of the task that has r's unique key.
func (m *keyModel) twin(r *Record) string {
	for _, other := range m.live {
		if r.Unique != "" && other.Unique == r.Unique {
			return other.ID()
		}
	}
	return m.kept[r.Unique]
}

// arrive takes in a task that is new or replayed, and reports whether it entered.
func (m *keyModel) arrive(t *rapid.T, r *Record, state string, refused error) bool {
	var got string
	if taken, ok := errors.AsType[*UniqueError](refused); ok {
		got = taken.ID
	}
	if want := m.twin(r); got != want || (want == "") != (refused == nil) {
		t.Fatalf("the twin is %q, and got %v", want, refused)
	}
	if refused == nil {
		m.live, m.state[r.Ref], m.records[r.Ref] = append(m.live, r), state, r
	}
	return refused == nil
}

func (m *keyModel) end(ref string) {
	m.live = slices.DeleteFunc(m.live, func(r *Record) bool { return r.Ref == ref })
	delete(m.state, ref)
}

func (m *keyModel) enqueue(t *rapid.T) {
	var (
		records []*Record
		tasks   []Encoded
	)
	for range rapid.IntRange(1, 6).Draw(t, "tasks") {
		r := &Record{Kind: "k"}
		r.Key = rapid.SampledFrom([]string{"", "a", "a", "a b"}).Draw(t, "key")
		r.Ordered = r.Key != "" && rapid.Bool().Draw(t, "ordered")
		r.Unique = rapid.SampledFrom([]string{"", "", "", "u", "v"}).Draw(t, "unique")
		r.UniqueFor = rapid.SampledFrom([]int64{0, 0, 0, 1e7}).Draw(t, "keep")
		r.Ref = m.queue.store.NewRef(r.Marked())
		e := r.Encode()
		e.Delay = rapid.SampledFrom([]int64{0, 0, 0, 0, 1e7}).Draw(t, "delay")
		records, tasks = append(records, r), append(tasks, e)
	}
	m.shake(t)
	refused, err := m.queue.Submit(tasks).Wait(m.ctx)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range records {
		state := StateReady
		if tasks[i].Delay > 0 {
			state = StateScheduled
		}
		m.arrive(t, r, state, refused[r.Ref])
	}
}

// barred says why a task may not start now, or returns "".
func (m *keyModel) barred(r *Record) string {
	running, sameKey, ahead := 0, 0, r.Ordered
	for _, other := range m.live {
		ahead = ahead && other != r
		if ahead && other.Ordered && other.Key == r.Key {
			return "it is not its turn"
		}
		if m.state[other.Ref] == StateRunning {
			running++
			if other.Key == r.Key && m.counted[other.Ref] {
				sameKey++
			}
		}
	}
	switch {
	case m.state[r.Ref] != StateReady:
		return "it is not due"
	case m.limits.Concurrency > 0 && running >= m.limits.Concurrency:
		return "the queue is at its limit"
	case m.limits.PerKey > 0 && r.Key != "" && sameKey >= m.limits.PerKey:
		return "its key is at its limit"
	}
	return ""
}

// call makes one exchange, and checks that each task handed out may start.
func (m *keyModel) call(t *rapid.T, w *modelWorker, e Exchange) *Answer {
	m.shake(t)
	answer, err := w.lease.Exchange(m.ctx, e, passing)
	for _, ref := range m.take(t, w, answer, err) {
		if why := m.barred(m.records[ref]); why != "" {
			t.Fatalf("%s was handed out, and %s", ref, why)
		}
		m.state[ref] = StateRunning
		// A task keeps a token that it took under a limit since lifted.
		m.counted[ref] = m.client.HGet(m.ctx, m.queue.key("tokens"), ref).Val() == "held"
		if m.limits.PerKey > 0 && m.records[ref].Key != "" && !m.counted[ref] {
			t.Fatalf("%s was handed out without a token", ref)
		}
	}
	return answer
}

// settle takes the tasks for which outcome returns true from a worker.
func (m *keyModel) settle(w *modelWorker, outcome func() (Outcome, bool)) (settled []*Claimed) {
	w.held = slices.DeleteFunc(w.held, func(c *Claimed) (ends bool) {
		if c.Outcome, ends = outcome(); !ends {
			return false
		}
		settled, c.Delay = append(settled, c), time.Hour
		switch c.Outcome {
		case Back:
			m.state[c.Ref] = StateReady
		case Retry, Later:
			m.state[c.Ref] = StateScheduled
		case Dead:
			m.dead = append(m.dead, m.records[c.Ref])
			m.end(c.Ref)
		case Done, Lost:
			if c.Outcome == Done && c.Unique != "" && c.UniqueFor > 0 {
				m.kept[c.Unique] = c.Ref
			}
			m.end(c.Ref)
		}
		return true
	})
	return settled
}

func (m *keyModel) exchange(t *rapid.T) {
	w := rapid.SampledFrom(m.workers).Draw(t, "worker")
	settled := m.settle(w, func() (Outcome, bool) {
		return rapid.SampledFrom([]Outcome{Done, Done, Dead, Lost, Back, Retry, Later}).Draw(t, "outcome"), rapid.Bool().Draw(t, "ends")
	})
	m.call(t, w, Exchange{Settle: settled, Want: rapid.IntRange(0, 4).Draw(t, "want")})
}

// fill claims until Redis says that there is no more, when none that may start is left.
func (m *keyModel) fill(t *rapid.T) {
	w := rapid.SampledFrom(m.workers).Draw(t, "worker")
	for more := true; more; {
		answer := m.call(t, w, Exchange{Want: 3})
		more = answer.More || answer.Len() > 0
	}
	for _, r := range m.live {
		if m.barred(r) == "" {
			t.Fatalf("%s may start, and is not handed out", r.Ref)
		}
	}
}

func (m *keyModel) limit(t *rapid.T) {
	m.limits = Limits{Concurrency: rapid.SampledFrom([]int{0, 0, 2, 5}).Draw(t, "concurrency"), PerKey: rapid.IntRange(0, 3).Draw(t, "per key")}
	m.shake(t)
	if err := m.queue.SetLimits(m.ctx, m.limits); err != nil {
		t.Fatal(err)
	}
}

// some draws a few of the live tasks that are in one of the states.
func (m *keyModel) some(t *rapid.T, states ...string) (refs []string) {
	for _, r := range m.live {
		if slices.Contains(states, m.state[r.Ref]) && rapid.Bool().Draw(t, "chosen") {
			refs = append(refs, r.Ref)
		}
	}
	if len(refs) == 0 {
		t.Skip("no task")
	}
	m.shake(t)
	return refs
}

func (m *keyModel) cancel(t *rapid.T) {
	refs := m.some(t, StateReady, StateScheduled)
	if n, err := m.queue.Cancel(m.ctx, refs); n != len(refs) || err != nil {
		t.Fatalf("cancelled %d of %q: %v", n, refs, err)
	}
	for _, ref := range refs {
		m.end(ref)
	}
}

func (m *keyModel) runNow(t *rapid.T) {
	refs := m.some(t, StateScheduled)
	if n, err := m.queue.RunNow(m.ctx, refs); n != len(refs) || err != nil {
		t.Fatalf("moved %d of %q: %v", n, refs, err)
	}
	for _, ref := range refs {
		m.state[ref] = StateReady
	}
}

func (m *keyModel) replay(t *rapid.T) {
	if len(m.dead) == 0 {
		t.Skip("none is dead")
	}
	i := rapid.IntRange(0, len(m.dead)-1).Draw(t, "dead")
	r := m.dead[i]
	m.shake(t)
	change, err := m.queue.Replay(m.ctx, []*Entry{{Record: *r}}, m.queue.store.Now()+1e7)
	if err != nil {
		t.Fatal(err)
	}
	if m.arrive(t, r, StateReady, change.Refused[r.Ref]) {
		m.dead = slices.Delete(m.dead, i, i+1)
	}
}

func (m *keyModel) check(t *rapid.T) {
	if problems, err := m.queue.auditKeys(m.ctx); len(problems) > 0 || err != nil {
		t.Fatalf("the audit found %q (%v)", problems, err)
	}
}

// finish runs all that is live to its end, which must leave no turn or token.
func (m *keyModel) finish(t *rapid.T) {
	for len(m.live) > 0 {
		before := len(m.live)
		if _, err := m.queue.RunNow(m.ctx, slices.Collect(maps.Keys(m.state))); err != nil {
			t.Fatal(err)
		}
		for ref, state := range m.state {
			if state == StateScheduled {
				m.state[ref] = StateReady
			}
		}
		m.fill(t)
		for _, w := range m.workers {
			m.call(t, w, Exchange{Settle: m.settle(w, func() (Outcome, bool) { return Done, true })})
		}
		if len(m.live) == before {
			t.Fatalf("%d tasks are stuck", before)
		}
	}
	if m.client.Exists(m.ctx, m.queue.key("tokens")).Val() > 0 {
		t.Fatalf("left behind: %q", m.client.HGetAll(m.ctx, m.queue.key("tokens")).Val())
	}
}

func TestKeysOrderUniquenessAndLimitsFollowTheirModel(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	for _, s := range []*script{limitScript, cancelScript, runNowScript, deadReplayScript} {
		source, _ := s.text()
		server.Client().ScriptLoad(t.Context(), source)
	}
	checkModel(t, server, func(t *rapid.T, base *model) {
		m := &keyModel{model: base, state: map[string]string{}, counted: map[string]bool{}, kept: map[string]string{}}
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "enqueue": m.enqueue, "exchange": m.exchange, "exchange again": m.exchange, "fill": m.fill,
			"limit": m.limit, "cancel": m.cancel, "run now": m.runNow, "replay": m.replay,
			"crash": m.expire, "deliver late": m.deliverLate,
		})
		m.finish(t)
	})
}
