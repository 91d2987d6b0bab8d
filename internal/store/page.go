package store

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
)

var pageScript = readScript("page")

// Cursor is the last task of a page. The zero value is the start.
type Cursor struct {
	At  int64
	Ref string
}

// Range is a stretch of the tasks in one state other than running. Ready tasks
// come in line order, and others by score.
type Range struct {
	State string
	After Cursor
	// Min and Max bound the score; a zero Max is no bound. Reverse goes from the
	// highest. The ready list takes no notice of these three.
	Min, Max int64
	Reverse  bool
	// Scores asks for each task's score, which about doubles the cost.
	Scores bool
	// PageSize is BatchSize by default, and at most twice that.
	PageSize int
}

// Page is some refs of a Range. A ready task's score is its place in line.
type Page struct {
	Refs   []string
	Scores []int64
	Last   Cursor
}

// Pages reads a range in short calls. A task that stays where it is comes exactly
// once, whatever happens to others.
func (q *Queue) Pages(ctx context.Context, span Range) iter.Seq2[Page, error] {
	span.PageSize = min(cmp.Or(span.PageSize, BatchSize), 2*BatchSize)
	return func(yield func(Page, error) bool) {
		for {
			page, err := q.page(ctx, span)
			if (err == nil && len(page.Refs) == 0) || !yield(page, err) || err != nil || len(page.Refs) < span.PageSize {
				return
			}
			span.After = page.Last
		}
	}
}

func (q *Queue) page(ctx context.Context, span Range) (Page, error) {
	a := args{}.add("state", span.State).add("limit", span.PageSize).
		add("min", span.Min).add("max", cmp.Or(span.Max, math.MaxInt64)).
		flag("reverse", span.Reverse).flag("scores", span.Scores)
	if span.After.Ref != "" {
		a = a.add("at", span.After.At).add("ref", span.After.Ref)
	}
	r, err := q.read(ctx, pageScript, a)
	if err != nil || len(r.items) == 0 {
		return Page{}, err
	}

	page := Page{Refs: r.items, Last: Cursor{At: r.number("at")}}
	switch {
	case !span.Scores:
	case span.State == StateReady:
		for i := range page.Refs {
			page.Scores = append(page.Scores, page.Last.At-int64(len(page.Refs)-1-i))
		}
	default:
		page.Refs = make([]string, 0, len(r.items)/2)
		for pair := range slices.Chunk(r.items, 2) {
			score, _ := strconv.ParseFloat(pair[1], 64) // Redis wrote it
			page.Refs, page.Scores = append(page.Refs, pair[0]), append(page.Scores, int64(score))
		}
	}
	if span.Reverse && span.State != StateReady {
		slices.Reverse(page.Refs)
		slices.Reverse(page.Scores)
	}
	page.Last.Ref = page.Refs[len(page.Refs)-1]
	return page, nil
}
