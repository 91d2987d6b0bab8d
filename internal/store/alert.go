package store

import (
	"context"
	"time"
)

var alertScript = writeScript("alert")

// AlertSubjects is how many subjects one message keeps apart.
const AlertSubjects = 50

// PoolAlerts adds counts, by subject, to those that all workers have for one
// target. If no message went there in the last period of length every, it
// returns them all for the caller to send; subjects past the limit are cut to their
// first line. A wait above 0 is when to call again. With every 0 it only adds.
func (q *Queue) PoolAlerts(ctx context.Context, target string, counts map[string]int64, every time.Duration) (due map[string]int64, wait time.Duration, err error) {
	flat := make([]any, 0, 2*len(counts))
	for subject, count := range counts {
		flat = append(flat, subject, count)
	}
	c := q.newCall(alertScript, args{}.add("counts", flat...).add("every", Millis(every)).add("limit", AlertSubjects))
	c.other = q.key("alert:" + target)
	r, err := q.writeCall(ctx, c, nil)
	due = make(map[string]int64, len(r.items)/2)
	for i := 0; i+1 < len(r.items); i += 2 {
		due[r.items[i]] = integer(r.items[i+1])
	}
	return due, time.Duration(r.number("wait")) * time.Millisecond, err
}
