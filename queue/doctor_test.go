package queue_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestDoctorFindsEachKindOfDamage(t *testing.T) {
	t.Parallel()
	const base = "rebound:{default}:"
	for want, damage := range map[string]func(id string) [][]any{
		"record is missing": func(id string) [][]any { return [][]any{{"hdel", base + "tasks", id}} },
		"record is damaged": func(id string) [][]any { return [][]any{{"hset", base + "tasks", id, "junk"}} },
		"the states hold 2": func(string) [][]any { return [][]any{{"lpop", base + "ready"}} },
		"workers hold 0":    func(string) [][]any { return [][]any{{"hset", base + "meta", "running", 1}} },
		"falls due before":  func(string) [][]any { return [][]any{{"hdel", base + "meta", "due"}} },
		"more than one place": func(id string) [][]any {
			return [][]any{{"rpop", base + "ready"}, {"zadd", base + "dead", 1, id}} // the counts still agree
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			rig.Each(t, func(t *testing.T, r *rig.Rig) {
				r.Damaged = true
				id := r.Put(note.Task("a"), note.Task("b"), note.Task("c", queue.Delay(time.Hour)))[0]
				for _, command := range damage(id) {
					if err := r.Server.Client().Do(t.Context(), command...).Err(); err != nil {
						t.Fatal(err)
					}
				}
				if got := r.Broken(); !strings.Contains(strings.Join(got, "\n"), want) {
					t.Errorf("doctor found %q", got)
				}
			})
		})
	}
}

func TestDoctorOnlyWarnsAboutABusyQueue(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Real(t, "--save", ""))
	r.Put(slices.Repeat([]queue.Task{note.Task("x", queue.MaxRetries(1e6), rig.Quick)}, 3000)...)
	findings, err := r.Doctor(t.Context())
	var warnings []string
	for _, f := range findings {
		if f.Severity == queue.Warning {
			warnings = append(warnings, f.Message)
		}
	}
	if err != nil || len(warnings) != 2 || !strings.Contains(warnings[0], "no persistence") || !strings.Contains(warnings[1], "no worker") {
		t.Errorf("%q, %v", warnings, err)
	}

	w := r.Worker(worker.Config{})
	worker.Handle(w, note, func(context.Context, *worker.Job[string]) error { return errors.ErrUnsupported })
	r.Start(w)
	for r.Count("default").Totals.Retried < 15000 {
		if problems := r.Broken(); len(problems) > 0 {
			t.Fatalf("doctor found %q", problems)
		}
	}
}

func TestStatsWorkersAndMinutesShowTheQueue(t *testing.T) {
	t.Parallel()
	rig.Each(t, func(t *testing.T, r *rig.Rig) {
		w := r.Worker(worker.Config{Concurrency: 1, Name: "solo"})
		worker.Handle(w, note, func(_ context.Context, j *worker.Job[string]) error {
			if j.Payload == "block" {
				<-t.Context().Done()
			}
			return map[string]error{"fail": errors.ErrUnsupported}[j.Payload]
		})
		ids := r.Put(note.Task("ok"), note.Task("fail", queue.MaxRetries(0)), note.Task("block"),
			note.Task("ok", queue.At(time.Now().Add(-time.Hour))), note.Task("ok", queue.Delay(time.Hour)))
		r.Start(w)
		want := queue.Stats{Queue: "default", Ready: 1, Running: 1, Scheduled: 1, Dead: 1, Totals: queue.Totals{Succeeded: 1, Died: 1}}
		redistest.Eventually(t, "the stats", func() bool {
			got := r.Count("default")
			want.OldestReady = got.OldestReady
			return got == want && got.OldestReady > 0
		})
		if want.OldestReady > 10*time.Minute || r.Await(ids[2], queue.Running).Worker != "solo" {
			t.Errorf("oldest ready %s", want.OldestReady)
		}
		workers, err := r.Workers(t.Context())
		if err != nil || len(workers) != 1 || workers[0].Name != "solo" || workers[0].Tasks[0].ID != ids[2] {
			t.Errorf("%+v, %v", workers, err)
		}
		minutes, err := r.Minutes(t.Context(), "default")
		var sum queue.Totals
		for _, m := range minutes {
			sum.Succeeded, sum.Died = sum.Succeeded+m.Succeeded, sum.Died+m.Died
		}
		if sum != want.Totals {
			t.Errorf("%+v, %v", minutes, err)
		}
	})
}
