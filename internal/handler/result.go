package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// Run is f as a worker's handler. Its output is the task's result, if anyone has
// asked for that.
func (f Func) Run(ctx context.Context, job *worker.Job[[]byte]) error {
	output, err := f(ctx, job)
	switch {
	case err != nil || !sealed.Open(job).WantsResult():
		return err
	case output.Cut != nil:
		return retry.Permanent(fmt.Errorf("it ran, but its output is not whole: %w", output.Cut))
	case len(output.Data) == 0:
		return nil
	case json.Valid(output.Data) && utf8.Valid(output.Data):
		return job.SetResult(json.RawMessage(output.Data))
	default:
		return job.SetResult(output.Data)
	}
}
