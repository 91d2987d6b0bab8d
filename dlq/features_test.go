package dlq_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/queue"
)

func TestAReplayPassesOverATaskWithALiveTwinAndSaysSo(t *testing.T) {
	eachWay(t, func(t *testing.T, d desk, f queue.Filter, o dlq.ReplayOptions) {
		d.plant("default", 3)
		id := d.kill(jsonTask(`1`, queue.Unique("u")))[0]
		d.kill(jsonTask(`2`))
		d.Put(jsonTask(`1`, queue.Unique("u")), jsonTask(`1`, queue.Unique("u"), queue.In("other")))
		r := d.did(4, 1)(d.dead.Replay(t.Context(), f, o))
		if skip := r.Skips[0]; !slices.Equal(skip.IDs, []string{id}) || !strings.Contains(skip.Why, "unique") || !slices.Equal(d.ids(all), skip.IDs) {
			t.Errorf("got %+v, and %v are still dead", r, d.ids(all))
		}
	})
}

func TestSkipsForSeveralTwinsNameNoneOfThem(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		twins := []queue.Task{jsonTask(`1`, queue.Unique("a")), jsonTask(`2`, queue.Unique("b"))}
		d.kill(twins...)
		d.Put(twins...)
		r := d.did(0, 2)(d.dead.Replay(t.Context(), all, dlq.ReplayOptions{}))
		if want := "duplicate task: the live task * has the same unique key"; len(r.Skips) != 1 || r.Skips[0].Why != want {
			t.Errorf("got %+v, want one skip that says %q", r, want)
		}
	})
}

func TestKeysSurviveAnExportAndSplitASummary(t *testing.T) {
	each(t, func(t *testing.T, d desk) {
		id := d.kill(jsonTask(`1`, queue.Key("acme"), queue.Ordered(), queue.Unique("u"), queue.Timeout(time.Hour)),
			jsonTask(`2`, queue.Key("acme")), jsonTask(`3`, queue.Key("zenith")))[0]
		before, file := d.get(id), d.export(all)
		d.did(2, 0)(d.dead.Purge(t.Context(), queue.Filter{Keys: []string{"acme"}}, dlq.Options{}))
		d.did(2, 1)(d.dead.Import(t.Context(), strings.NewReader(file)))
		if got, want := fmt.Sprint(exported(d.get(id))), fmt.Sprint(exported(before)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		groups := must(d.dead.SummaryByKey(t.Context(), all))(t)
		if len(groups) != 2 || groups[0].Key != "acme" || groups[0].Count != 2 || groups[1].Key != "zenith" {
			t.Errorf("got %+v", groups)
		}
		d.did(3, 0)(d.dead.Replay(t.Context(), all, dlq.ReplayOptions{}))
		d.work(func(*job) error { return nil })
		d.holds("default", 0, 0)
	})
}
