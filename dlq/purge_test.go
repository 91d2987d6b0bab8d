package dlq_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/queue"
)

func TestNoChangeTakesAnEmptyFilterForEverything(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 2)
		for _, f := range []queue.Filter{{}, {IDs: []string{}}, {All: true, Kinds: []string{""}}, {Queues: []string{}}} {
			_, purgeErr := d.dead.Purge(t.Context(), f, dlq.Options{})
			_, replayErr := d.dead.Replay(t.Context(), f, dlq.ReplayOptions{})
			_, editErr := d.dead.Edit(t.Context(), f, dlq.Edit{NewKey: true}, dlq.Options{})
			for _, err := range []error{purgeErr, replayErr, editErr} {
				if !errors.Is(err, queue.ErrBadFilter) {
					t.Errorf("%+v: %v", f, err)
				}
			}
		}
		d.did(0, 0)(d.dead.Purge(t.Context(), queue.Filter{Queues: []string{"missing"}}, dlq.Options{}))
		d.holds("default", 0, 2)
	})
}

func TestAPurgeTakesWhatWasCountedAndLeavesNothingOfIt(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.kill(jsonTask(padded(`"a":1`), queue.ID("mine")), jsonTask(`2`))
		d.did(1, 1)(d.dead.Edit(t.Context(), all, dlq.Edit{Patch: []byte(`{"a":2}`)}, dlq.Options{}))
		var late []string
		d.did(2, 0)(d.dead.Purge(t.Context(), all, dlq.Options{Confirm: func(int) error {
			time.Sleep(2 * time.Millisecond) // the selection takes in all of its own millisecond
			late = d.kill(jsonTask(`3`))
			return nil
		}}))
		if got := d.ids(all); !slices.Equal(got, late) {
			t.Errorf("still dead: %v, want %v", got, late)
		}
		d.did(1, 0)(d.dead.Purge(t.Context(), all, dlq.Options{}))
		for _, key := range d.Server.Client().Keys(t.Context(), "*").Val() {
			if slices.Contains([]string{"tasks", "payloads", "histories", "marks", "ids", "dead"}, key[strings.LastIndex(key, ":")+1:]) {
				t.Errorf("%s is left", key)
			}
		}
	})
}

func TestRetentionDropsTheOldestAndCountsEachDrop(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 1200)
		d.plant("other", 5)
		fresh := d.kill(jsonTask(`1`))
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() {
				if _, err := d.dead.Trim(t.Context(), dlq.Retention{MaxCount: 100}); err != nil {
					t.Error(err)
				}
			})
		}
		workers.Wait()
		if s := d.Count("default"); s.Dead != 100 || s.Dropped != 1101 {
			t.Fatalf("got %+v", s)
		}
		if n := must(d.dead.Trim(t.Context(), dlq.Retention{MaxAge: time.Hour, Queues: []string{"default"}}))(t); n != 99 {
			t.Errorf("dropped %d by age, want 99", n)
		}
		if _, err := d.dead.Trim(t.Context(), dlq.Retention{}); err == nil {
			t.Error("a retention with no limit is taken")
		}
		if got := d.ids(all); len(got) != 6 || got[0] != fresh[0] {
			t.Errorf("still dead: %v", got)
		}
	})
}

func TestAPurgeTakesNothingThatWasImportedWhileItAsked(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		d.plant("default", 3)
		_, err := d.dead.Purge(t.Context(), all, dlq.Options{Confirm: func(int) error {
			d.did(1, 0)(d.dead.Import(t.Context(), strings.NewReader(
				`{"id":"old","queue":"default","kind":"json","payload":1,"died_at":"2001-01-01T00:00:00Z"}`)))
			return nil
		}})
		if err == nil || !strings.Contains(err.Error(), "imported") {
			t.Errorf("got %v", err)
		}
		d.holds("default", 0, 4)
	})
}
