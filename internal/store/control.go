package store

import "context"

var (
	pauseScript  = writeScript("pause")
	cancelScript = writeScript("cancel", "shared/workers")
	runNowScript = writeScript("run_now")
)

// SetPaused stops or resumes the handing out of the queue's tasks.
func (q *Queue) SetPaused(ctx context.Context, paused bool) error {
	_, err := q.write(ctx, pauseScript, args{}.flag("paused", paused))
	return err
}

// Cancel ends those of a batch of tasks that are live, and returns their number.
// A running one ends when its handler returns.
func (q *Queue) Cancel(ctx context.Context, refs []string) (int, error) {
	cancelled := 0
	for {
		r, err := q.overWorkers(ctx, cancelScript, args{}.texts("refs", refs), q.writeCall)
		if cancelled += int(r.number("count")); err != nil || !r.has("more") {
			return cancelled, err
		}
		refs = nil
	}
}

// RunNow makes those of a batch of tasks that are scheduled or retrying due, and
// returns their number.
func (q *Queue) RunNow(ctx context.Context, refs []string) (int, error) {
	r, err := q.write(ctx, runNowScript, args{}.texts("refs", refs))
	return int(r.number("count")), err
}
