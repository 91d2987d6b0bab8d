package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

var auditKeysScript = readScript("audit_keys")

// auditKeys returns what is wrong with turns, tokens and unique keys.
func (q *Queue) auditKeys(ctx context.Context) ([]string, error) {
	var problems []string
	tokens := tokenCensus{out: map[string]int64{}, holders: map[string]string{}, moves: map[int64]bool{}}
	for _, part := range []string{"tokens", "lines", "unique", "marks"} {
		for cursor, first := "0", true; first || cursor != "0"; first = false {
			r, err := q.read(ctx, auditKeysScript, args{}.add("part", part).add("cursor", cursor))
			if err != nil {
				return nil, err
			}
			if part == "tokens" {
				tokens.add(r)
			}
			problems, cursor = append(problems, r.all("problem")...), r.text("cursor")
		}
	}
	problems = append(problems, tokens.problems()...)
	slices.Sort(problems)
	return slices.Compact(problems), nil
}

// tokenCensus compares how many tokens each key counts with how many tasks hold.
type tokenCensus struct {
	out     map[string]int64  // by key
	holders map[string]string // ref → key; a scan may meet one twice
	moves   map[int64]bool    // what each page saw of the counter of moves
}

func (c tokenCensus) add(page reply) {
	c.moves[page.number("moves")] = true
	for _, note := range page.all("out") {
		count, key, _ := strings.Cut(note, " ")
		c.out[key] = integer(count)
	}
	for _, note := range page.all("held") {
		ref := note[:min(refLength, len(note))]
		c.holders[ref] = note[len(ref):]
	}
}

// problems finds none if tokens moved between pages, since the sums then prove nothing.
func (c tokenCensus) problems() (problems []string) {
	if len(c.moves) > 1 {
		return nil
	}
	held := map[string]int64{}
	for _, key := range c.holders {
		held[key]++
		c.out[key] += 0
	}
	for key, out := range c.out {
		if out != held[key] {
			problems = append(problems, fmt.Sprintf("key %q has %d tokens out, and tasks hold %d", key, out, held[key]))
		}
	}
	return problems
}
