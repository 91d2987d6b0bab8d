package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/reboundq/rebound/internal/redistest"
)

// wire stands between the store and Redis. It can lose the next script's request
// or reply, and keeps every call so that the test can deliver it again.
type wire struct {
	mu    sync.Mutex
	fault string
	sent  [][]any
}

func (*wire) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*wire) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (w *wire) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if _, ours := cmd.(once); !ours || cmd.Args()[3+cmd.Args()[2].(int)].(*number).seq == 0 { // a read has no seq
			return next(ctx, cmd)
		}
		w.mu.Lock()
		fault := w.fault
		w.fault, w.sent = "", append(w.sent, slices.Clone(cmd.Args()))
		w.mu.Unlock()
		if fault == "request" {
			return io.EOF
		}
		if err := next(ctx, cmd); fault != "reply" {
			return err
		}
		return io.EOF
	}
}

// model is what one queue should hold, beside the queue itself.
type model struct {
	ctx    context.Context // rapid's actions take no context
	client *redis.Client
	wire   *wire
	queue  *Queue

	records map[string]*Record
	ready   []string
	sets    map[string][]string // by state
	workers []*modelWorker
}

type modelWorker struct {
	lease *Lease
	held  []*Claimed
}

func (m *model) newWorker() *modelWorker {
	// With a lease this short, any worker can be found lapsed at any time.
	return &modelWorker{lease: m.queue.NewLease(WorkerInfo{}, time.Millisecond)}
}

// shake chooses a fault for the next write.
func (m *model) shake(t *rapid.T) {
	m.wire.fault = rapid.SampledFrom([]string{"", "", "request", "reply"}).Draw(t, "lose")
}

func (m *model) enqueue(t *rapid.T) {
	var (
		records []*Record
		tasks   []Encoded
	)
	for range rapid.IntRange(1, 5).Draw(t, "tasks") {
		r := &Record{Kind: "k", GivenID: rapid.SampledFrom([]string{"", "", "a", "b"}).Draw(t, "id")}
		r.Ref = m.queue.store.NewRef(r.Marked())
		r.SetPayload(r.Ref + strings.Repeat(".", rapid.SampledFrom([]int{0, 0, 2000}).Draw(t, "size")))
		e := r.Encode()
		e.Delay = rapid.SampledFrom([]int64{0, 0, 0, 1e7}).Draw(t, "delay")
		records, tasks = append(records, r), append(tasks, e)
	}
	m.shake(t)
	refused, err := m.queue.Submit(tasks).Wait(m.ctx)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range records {
		taken := slices.ContainsFunc(slices.Collect(maps.Values(m.records)), func(other *Record) bool { return other.ID() == r.ID() })
		if errors.Is(refused[r.Ref], ErrDuplicate) != taken {
			t.Fatalf("id %s is taken: %v, and got %v", r.ID(), taken, refused[r.Ref])
		}
		if taken {
			continue
		}
		if m.records[r.Ref] = r; tasks[i].Delay > 0 {
			m.sets[StateScheduled] = append(m.sets[StateScheduled], r.Ref)
		} else {
			m.ready = append(m.ready, r.Ref)
		}
	}
}

// exchange settles some of a worker's tasks and claims more.
func (m *model) exchange(t *rapid.T) {
	w := rapid.SampledFrom(m.workers).Draw(t, "worker")
	e := Exchange{Want: rapid.IntRange(0, 4).Draw(t, "want")}
	var back, soon []string
	w.held = slices.DeleteFunc(w.held, func(c *Claimed) bool {
		if rapid.Bool().Draw(t, "still running") {
			return false
		}
		e.Settle = append(e.Settle, c)
		c.Outcome, c.Delay = rapid.SampledFrom([]Outcome{Done, Dead, Back, Retry, Later}).Draw(t, "outcome"), time.Hour
		if c.Outcome == Retry {
			c.Retries++
			c.AddAttempt(Attempt{Error: strings.Repeat("e", 600)})
			c.Rewrite()
			*m.records[c.Ref] = *c.Record
		}
		switch {
		case c.Outcome == Done:
			delete(m.records, c.Ref)
		case c.Outcome == Back:
			back = append(back, c.Ref)
		case c.Outcome == Retry && rapid.Bool().Draw(t, "soon"):
			c.Delay, soon = time.Millisecond, append(soon, c.Ref)
		default:
			state := outcomeLists[c.Outcome]
			m.sets[state] = append(m.sets[state], c.Ref)
		}
		return true
	})
	m.ready = append(back, m.ready...)

	m.shake(t)
	answer, err := w.lease.Exchange(m.ctx, e, passing)
	want := m.ready[:min(e.Want, len(m.ready))]
	m.ready = m.ready[len(want):]
	if got := m.take(t, w, answer, err); !slices.Equal(got, want) {
		t.Fatalf("claimed %q, want %q", got, want)
	}
	if len(soon) > 0 {
		m.waitPast(answer.Now + 2)
		answer, err = w.lease.Exchange(m.ctx, Exchange{}, passing)
		m.take(t, w, answer, err)
		m.ready = append(m.ready, slices.Sorted(slices.Values(soon))...)
	}
}

func (m *model) waitPast(ms int64) {
	for m.queue.store.Now() <= ms {
		time.Sleep(200 * time.Microsecond)
	}
}

// take gives a worker its claim, which must be the tasks as last stored.
func (m *model) take(t *rapid.T, w *modelWorker, answer *Answer, err error) (refs []string) {
	if err != nil {
		t.Fatal(err)
	}
	for i := range answer.Len() {
		c := new(Claimed)
		answer.Decode(i, c)
		err := m.queue.Fill(m.ctx, c.Record)
		if want := m.records[c.Ref]; err != nil || want == nil || c.Encode() != want.Encode() {
			t.Fatalf("claimed %+v, want %+v (%v)", c.Record, want, err)
		}
		w.held, refs = append(w.held, c), append(refs, c.Ref)
	}
	return refs
}

// expire has one worker take over another, which must then be fenced.
func (m *model) expire(t *rapid.T) {
	order := rapid.Permutation([]int{0, 1, 2}).Draw(t, "workers")
	heir, lost := m.workers[order[0]], m.workers[order[1]]
	expiry, err := m.client.ZScore(m.ctx, m.queue.key("leases"), lost.lease.id).Result()
	if err != nil {
		t.Skip("it has not joined")
	}
	if rapid.Bool().Draw(t, "renewed since") {
		answer, err := heir.lease.Adopt(m.ctx, lost.lease.id, int64(expiry)-1, passing)
		if got := m.take(t, heir, answer, err); len(got) > 0 {
			t.Fatalf("took %q from a worker that had renewed", got)
		}
		return
	}

	m.shake(t)
	answer, err := heir.lease.Adopt(m.ctx, lost.lease.id, int64(expiry), passing)
	if got, want := m.take(t, heir, answer, err), refsOf(lost.held); !sameRefs(got, want) {
		t.Fatalf("adopted %q, want %q", got, want)
	}
	if _, err := lost.lease.Exchange(m.ctx, Exchange{Settle: lost.held, Want: 1}, passing); !errors.Is(err, ErrStale) {
		t.Fatalf("a stale worker got %v", err)
	}
	m.workers[order[1]] = m.newWorker()
}

// deliverLate sends some earlier write again, which must change nothing.
func (m *model) deliverLate(t *rapid.T) {
	if len(m.wire.sent) == 0 {
		t.Skip("nothing was sent")
	}
	back := rapid.IntRange(1, 20).Draw(t, "calls ago")
	if err := m.client.Do(m.ctx, m.wire.sent[max(len(m.wire.sent)-back, 0)]...).Err(); err != nil {
		t.Fatal(err)
	}
}

func refsOf(held []*Claimed) (refs []string) {
	for _, c := range held {
		refs = append(refs, c.Ref)
	}
	return refs
}

func sameRefs(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// check compares all of Redis with the model.
func (m *model) check(t *rapid.T) {
	if got := m.client.LRange(m.ctx, m.queue.key("ready"), 0, -1).Val(); !slices.Equal(got, m.ready) {
		t.Fatalf("ready is %q, want %q", got, m.ready)
	}
	for _, state := range []string{StateScheduled, StateRetrying, StateWaiting, StateDead} {
		if got := m.client.ZRange(m.ctx, m.queue.key(state), 0, -1).Val(); !sameRefs(got, m.sets[state]) {
			t.Fatalf("%s is %q, want %q", state, got, m.sets[state])
		}
	}
	if got := m.client.HKeys(m.ctx, m.queue.key("tasks")).Val(); !sameRefs(got, slices.Collect(maps.Keys(m.records))) {
		t.Fatalf("the records are %q", got)
	}
	workers, err := m.queue.Workers(m.ctx)
	held := map[string][]string{}
	for _, w := range workers {
		held[w.ID] = w.Refs
	}
	for _, w := range m.workers {
		if got, want := held[w.lease.id], refsOf(w.held); err != nil || !sameRefs(got, want) || w.lease.Holding() != len(want) {
			t.Fatalf("a worker holds %q, want %q (%v)", got, want, err)
		}
	}
}

// checkModel runs a state machine many times, each on a queue of its own. A failure
// prints the seed that repeats it.
func checkModel(t *testing.T, server *redistest.Server, run func(*rapid.T, *model)) {
	t.Helper()
	client, w, runs := server.Client(), new(wire), 0
	client.AddHook(w)
	for _, s := range []*script{enqueueScript, enqueuePlainScript, exchangeScript, adoptScript} {
		source, _ := s.text()
		client.ScriptLoad(t.Context(), source)
	}
	store, err := New(t.Context(), client, Config{Prefix: "model"})
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		runs++
		w.sent = nil
		m := &model{
			ctx: t.Context(), client: client, wire: w, queue: store.Queue(fmt.Sprint("q", runs)),
			records: map[string]*Record{}, sets: map[string][]string{},
		}
		m.workers = []*modelWorker{m.newWorker(), m.newWorker(), m.newWorker()}
		run(t, m)
		if problems, err := m.queue.Audit(m.ctx); len(problems) > 0 || err != nil {
			t.Fatalf("the audit found %q (%v)", problems, err)
		}
	})
}

func TestTheStoreFollowsItsModelThroughResendsAndExpiries(t *testing.T) {
	t.Parallel()
	checkModel(t, redistest.Real(t), func(t *rapid.T, m *model) {
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "enqueue": m.enqueue, "exchange": m.exchange, "exchange again": m.exchange,
			"expire": m.expire, "deliver late": m.deliverLate,
		})
	})
}
