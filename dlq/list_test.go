package dlq_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

func TestPagesCoverAllQueuesNewestFirstWhileTasksLeave(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 900)
		d.plant("other", 750)
		want := d.ids(all)
		var got []string
		var last time.Time
		for page := (queue.Page{}); page.Next != "" || got == nil; {
			page = must(d.dead.TaskPage(t.Context(), all, page.Next, 275))(t)
			for _, task := range page.Tasks {
				if got != nil && task.DiedAt.After(last) {
					t.Fatalf("%s comes after an earlier death", task.ID)
				}
				got, last = append(got, task.ID), task.DiedAt
			}
			// The cursor's own task goes, from among hundreds that share its time.
			d.did(1, 0)(d.dead.Purge(t.Context(), byID(got[len(got)-1]), dlq.Options{}))
		}
		if !slices.Equal(got, want) || len(slices.Compact(slices.Sorted(slices.Values(got)))) != 1650 {
			t.Errorf("the pages hold %d tasks and the whole list %d, want the same 1650", len(got), len(want))
		}
		if _, err := d.dead.TaskPage(t.Context(), all, "nonsense", 1); !errors.Is(err, queue.ErrBadFilter) {
			t.Errorf("a bad cursor: %v", err)
		}
	})
}

func TestFiltersSeeLargePayloadsAndLongHistories(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		ids := d.Put(jsonTask(`{"id":1}`), jsonTask(padded(`"id":1`)), jsonTask(padded(`"id":2`)), bytesKind.Task([]byte(`{"id":1}`)))
		d.work(func(j *job) error {
			return retry.Permanent(errors.New(strings.Repeat("long ", len(j.Payload)/10) + j.ID))
		})
		for name, c := range map[string]struct {
			filter queue.Filter
			want   []string
		}{
			"where": {where("id=1"), ids[:2]},
			"error": {queue.Filter{Errors: []string{ids[2]}}, ids[2:3]},
			"kind":  {queue.Filter{Kinds: []string{"bytes"}}, ids[3:]},
			"ids":   {queue.Filter{IDs: []string{ids[1], ids[2], ids[1], "none"}, Where: []string{"id=1"}}, ids[1:2]},
			"since": {queue.Filter{Since: d.Now().Add(time.Second)}, nil},
			"until": {queue.Filter{Until: d.Now().Add(time.Second)}, ids},
		} {
			if got := slices.Sorted(slices.Values(d.ids(c.filter))); !slices.Equal(got, c.want) {
				t.Errorf("%s: got %v, want %v", name, got, c.want)
			}
			if n := must(d.dead.Count(t.Context(), c.filter))(t); n != len(c.want) {
				t.Errorf("%s: counted %d, want %d", name, n, len(c.want))
			}
		}
		if got := d.get(ids[2]); string(got.Payload) != padded(`"id":2`) || !strings.HasSuffix(got.Error, ids[2]) {
			t.Errorf("got %d bytes and the error %.20q", len(got.Payload), got.Error)
		}
	})
}

func TestASearchReadsNoLargePayloadThatItDoesNotNeed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, redistest.Real(t))
	d.kill(jsonTask(`"` + strings.Repeat("x", 1<<20) + `"`))
	sent := func() (n int) {
		_, _ = fmt.Sscan(d.Server.Client().InfoMap(t.Context(), "stats").Item("Stats", "total_net_output_bytes"), &n)
		return n
	}
	before := sent()
	must(d.dead.Summary(t.Context(), queue.Filter{Errors: []string{"down"}}))(t)
	must(d.dead.Count(t.Context(), queue.Filter{Kinds: []string{"bytes"}, Where: []string{"a=1"}}))(t)
	d.did(1, 0)(d.dead.Replay(t.Context(), queue.Filter{Kinds: []string{"json"}}, dlq.ReplayOptions{}))
	if n := sent() - before; n <= 0 || n > 100<<10 {
		t.Errorf("Redis sent %d bytes", n)
	}
}

func TestAnIDInTwoQueuesNeedsItsQueue(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.kill(jsonTask(`1`, queue.ID("twin")), jsonTask(`2`, queue.ID("twin"), queue.In("other")))
		_, getErr := d.dead.Lookup(t.Context(), "", "twin")
		_, replayErr := d.dead.Replay(t.Context(), byID("twin"), dlq.ReplayOptions{})
		if !errors.Is(getErr, queue.ErrAmbiguous) || !errors.Is(replayErr, queue.ErrAmbiguous) {
			t.Fatalf("got %v and %v", getErr, replayErr)
		}
		d.did(1, 0)(d.dead.Replay(t.Context(), queue.Filter{IDs: []string{"twin"}, Queues: []string{"other"}}, dlq.ReplayOptions{}))
		if got := d.get("twin"); got.Queue != "default" {
			t.Errorf("the dead twin is in %s", got.Queue)
		}
		if _, err := d.dead.Lookup(t.Context(), "other", "twin"); !errors.Is(err, queue.ErrNotFound) {
			t.Errorf("the live twin: %v", err)
		}
	})
}

func TestDamagedRecordsAreListedExportedAndPurged(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		ids := d.kill(jsonTask(`1`), jsonTask(`2`), jsonTask(`3`))
		d.Server.Client().HDel(t.Context(), "rebound:{default}:tasks", ids[0])
		d.Server.Client().HSet(t.Context(), "rebound:{default}:tasks", ids[1], "\xc1garbled")
		damaged := queue.Filter{Reasons: []queue.Reason{queue.Undecodable}}
		if got := d.ids(damaged); len(got) != 2 || len(d.ids(all)) != 3 {
			t.Fatalf("the damaged tasks are %v", got)
		}
		file := d.export(all)
		d.did(2, 0)(d.dead.Purge(t.Context(), damaged, dlq.Options{}))
		d.did(2, 1)(d.dead.Import(t.Context(), strings.NewReader(file)))
		if got := d.get(ids[1]); string(got.Payload) != "\xc1garbled" {
			t.Errorf("the garbled bytes came back as %q", got.Payload)
		}
	})
}

func TestSummaryGroupsByKindAndCause(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.Put(jsonTask(`404`), jsonTask(`404`, queue.In("other")), jsonTask(`503`), bytesKind.Task([]byte("404")))
		d.work(func(j *job) error { return retry.Permanent(fmt.Errorf("HTTP %s for %s", j.Payload, j.ID)) })
		d.plant("default", 1500)
		groups := must(d.dead.Summary(t.Context(), queue.Filter{}))(t)
		var got []string
		for _, g := range groups {
			got = append(got, fmt.Sprint(g.Count, " ", g.Kind, " ", g.Error))
			if ids := d.ids(queue.Filter{Kinds: []string{g.Kind}, Causes: []string{g.Cause}}); len(ids) != g.Count || !slices.Contains(ids, g.Example.ID) {
				t.Errorf("%+v: its cause selects %d tasks", g, len(ids))
			}
		}
		want := []string{"1500 json timeout on port *", "2 json HTTP 404 for *", "1 bytes HTTP 404 for *", "1 json HTTP 503 for *"}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if g := groups[0]; !g.FirstSeen.Equal(epoch) || !g.LastSeen.Equal(epoch.Add(2*time.Second)) {
			t.Errorf("seen from %v to %v", g.FirstSeen, g.LastSeen)
		}
	})
}

func TestASummaryOfErrorsThatDoNotFoldIsBoundedAndCountsAll(t *testing.T) {
	t.Parallel()
	d := newDesk(t, redistest.Real(t))
	const n = 10_100
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"id":"id-%d","queue":"q","kind":"k","payload":1,"cause":"%08[1]x"}`+"\n", i)
	}
	d.did(n, 0)(d.dead.Import(t.Context(), strings.NewReader(lines.String())))
	groups := must(d.dead.Summary(t.Context(), all))(t)
	if len(groups) != 10_001 || groups[0].Count != 100 || groups[0].Cause != "" {
		t.Errorf("got %d groups, the first %+v", len(groups), groups[0])
	}
}
