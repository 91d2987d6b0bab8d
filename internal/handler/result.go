package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

// Run is f as a worker's handler. Its output is the task's result, if anyone has
// asked for that.
func (f Func) Run(ctx context.Context, job *worker.Job[[]byte]) error {
	output, err := f(ctx, job)
	switch {
	case err != nil || len(output.Data) == 0 || !job.WantsResult():
		return err
	case output.Cut:
		return retry.Permanent(fmt.Errorf("it ran, but its output is over the limit of a result, %d bytes", MaxOutput))
	case json.Valid(output.Data) && utf8.Valid(output.Data):
		return job.SetResult(json.RawMessage(output.Data))
	default:
		return job.SetResult(output.Data)
	}
}
