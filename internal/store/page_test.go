package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/reboundq/rebound/internal/redistest"
)

func TestPagesReturnEachTaskOnceWhileOthersAreRemoved(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, s *redistest.Server) {
		client := s.Client()
		store, err := New(t.Context(), client, Config{Prefix: "p"})
		if err != nil {
			t.Fatal(err)
		}
		q := store.Queue("q")
		rapid.Check(t, func(t *rapid.T) {
			const base = 2e12 - 1 // the next score is one that miniredis abbreviates
			span := Range{
				State: StateDead, Reverse: rapid.Bool().Draw(t, "reverse"), Scores: rapid.Bool().Draw(t, "scores"),
				PageSize: rapid.IntRange(3, 6).Draw(t, "size"), Min: base + rapid.Int64Range(0, 1).Draw(t, "min"), Max: base + 2,
			}
			client.Del(t.Context(), q.key("dead"))
			var want, got []string
			for i, score := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Int64Range(base, base+3), 0, 14).Draw(t, "scores"))) {
				ref := fmt.Sprintf("ref%02d", i)
				client.ZAdd(t.Context(), q.key("dead"), redis.Z{Score: float64(score), Member: ref})
				if score >= span.Min && score <= span.Max {
					want = append(want, ref)
				}
			}
			if span.Reverse {
				slices.Reverse(want)
			}
			for page, err := range q.Pages(t.Context(), span) {
				if err != nil || (span.Scores && page.Scores[len(page.Refs)-1] != page.Last.At) {
					t.Fatalf("%+v, %v", page, err)
				}
				if got = append(got, page.Refs...); rapid.Bool().Draw(t, "remove the cursor's") {
					client.ZRem(t.Context(), q.key("dead"), page.Last.Ref)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		})
	})
}
