package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reboundq/rebound/internal/redistest"
)

func openQueue(t *testing.T, s *redistest.Server) *Queue {
	t.Helper()
	store, err := New(t.Context(), s.Client(), Config{Prefix: "test"})
	if err != nil {
		t.Fatal(err)
	}
	return store.Queue("q")
}

// submitMarked enqueues n tasks with one mark, and returns their refs.
func submitMarked(t *testing.T, q *Queue, n int, mark Mark) (refs []string) {
	t.Helper()
	for len(refs) < n {
		tasks := make([]Encoded, min(n-len(refs), BatchSize))
		for i := range tasks {
			r := Record{Kind: "k", Mark: mark}
			r.Ref = q.store.NewRef(r.Marked())
			tasks[i], refs = r.Encode(), append(refs, r.Ref)
		}
		if refused, err := q.Submit(tasks).Wait(t.Context()); err != nil || len(refused) > 0 {
			t.Fatal(refused, err)
		}
	}
	return refs
}

func TestNoWindowSeesMoreThanTheRateAndItsLogStaysSmall(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	store, runs := openQueue(t, server).store, 0
	test := t
	rapid.Check(t, func(t *rapid.T) {
		runs++
		q := store.Queue(fmt.Sprint("q", runs))
		rate, window := rapid.IntRange(1, 10).Draw(t, "rate"), rapid.Int64Range(1, 6).Draw(t, "window")
		if err := q.SetLimits(t.Context(), Limits{Rate: rate, Per: time.Duration(window) * time.Millisecond}); err != nil {
			t.Fatal(err)
		}
		total := len(submitMarked(test, q, 3*rate+1, Mark{}))
		leases := []*Lease{q.NewLease(WorkerInfo{}, time.Hour), q.NewLease(WorkerInfo{}, time.Hour)}
		want := rapid.IntRange(1, 12).Draw(t, "want")

		var handed []int64
		for i := 0; len(handed) < total; i++ {
			answer, err := leases[i%2].Exchange(t.Context(), Exchange{Want: want}, passing)
			if err != nil {
				t.Fatal(err)
			}
			for range answer.Len() {
				handed = append(handed, answer.Now)
			}
			if answer.Len() == 0 && (len(handed) < rate || answer.Due != handed[len(handed)-rate]+window+1 || answer.Due <= answer.Now) {
				t.Fatalf("at %d it handed out nothing until %d, after %v", answer.Now, answer.Due, handed)
			}
		}
		for i := rate; i < total; i++ {
			if handed[i]-handed[i-rate] <= window {
				t.Fatalf("more than %d in %d ms: %v", rate, window, handed)
			}
		}
	})

	q := store.Queue("long")
	if err := q.SetLimits(t.Context(), Limits{Rate: 200, Per: 1000 * time.Hour}); err != nil {
		t.Fatal(err)
	}
	submitMarked(t, q, 300, Mark{})
	lease := q.NewLease(WorkerInfo{}, time.Hour)
	for range 300 {
		if _, err := lease.Exchange(t.Context(), Exchange{Want: 1}, passing); err != nil {
			t.Fatal(err)
		}
	}
	if entries := server.Client().ZCard(t.Context(), q.key("starts")).Val(); entries != 1 || lease.Holding() != 200 {
		t.Errorf("%d were handed out, and the log has %d entries", lease.Holding(), entries)
	}
}

func TestAnOlderWorkerUndoesNoNewerDeclaration(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		q := openQueue(t, s)
		for _, started := range []int{1, 3, 2} {
			lease := q.NewLease(WorkerInfo{}, time.Hour)
			lease.Declare(Limits{Concurrency: started}, int64(started))
			if _, err := lease.Exchange(t.Context(), Exchange{}, passing); err != nil {
				t.Fatal(err)
			}
		}
		if stats, err := q.Stats(t.Context()); err != nil || stats.Limits != (Limits{Concurrency: 3}) {
			t.Errorf("%+v, %v", stats.Limits, err)
		}
	})
}

func TestTheAuditFindsEachKindOfLeakedOrLostKey(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t)
	store := openQueue(t, server).store
	// The refs are: with the turn and the token, in line for the turn, in line for
	// the token, and unique.
	for want, damage := range map[string]func(refs []string) []any{
		"":                         func([]string) []any { return []any{"exists", "tokens"} },
		"has 2 tokens out":         func([]string) []any { return []any{"hset", "tokens", "kk", 2} },
		"under its limit":          func([]string) []any { return []any{"hdel", "tokens", "kk"} },
		"is broken at task":        func(refs []string) []any { return []any{"hdel", "tokens", "n" + refs[0]} },
		"ends in no task":          func([]string) []any { return []any{"hset", "tokens", "oj", "gone"} },
		"has a place in the order": func(refs []string) []any { return []any{"hdel", "marks", refs[0]} },
		"holds a token":            func(refs []string) []any { return []any{"zadd", "retrying", 1, refs[0]} },
		"has no place in line":     func(refs []string) []any { return []any{"hdel", "tokens", "n" + refs[1]} },
		"a line that it has left":  func(refs []string) []any { return []any{"hdel", "tokens", refs[2]} },
		"is not waiting":           func(refs []string) []any { return []any{"zrem", "waiting", refs[2]} },
		"missing from the line":    func([]string) []any { return []any{"del", "lines"} },
		"nothing will pass on":     func([]string) []any { return []any{"zadd", "lines", 0, "pk"} },
		"does not have its":        func([]string) []any { return []any{"del", "unique"} },
		"taken by no live task":    func([]string) []any { return []any{"hset", "unique", "v", "0 gone"} },
		"nothing will free it":     func([]string) []any { return []any{"hset", "unique", "v", "5 done"} },
	} {
		q := store.Queue("q" + want)
		if err := q.SetLimits(t.Context(), Limits{PerKey: 1}); err != nil {
			t.Fatal(err)
		}
		refs := submitMarked(t, q, 2, Mark{Key: "k", Ordered: true})
		refs = append(refs, submitMarked(t, q, 1, Mark{Key: "k"})[0], submitMarked(t, q, 1, Mark{Unique: "u"})[0])
		command := damage(refs)
		command[1] = q.key(fmt.Sprint(command[1]))
		server.Do(command...)
		problems, err := q.Audit(t.Context())
		if err != nil || !strings.Contains(strings.Join(problems, "\n"), want) || (want == "") != (len(problems) == 0) {
			t.Errorf("want %q, and found %q (%v)", want, problems, err)
		}
	}
}
