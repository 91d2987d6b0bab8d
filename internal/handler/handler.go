// Package handler runs tasks outside the worker's process, for the worker
// command: as an HTTP request or as a shell command.
package handler

import (
	"context"
	"fmt"

	"github.com/reboundq/rebound/worker"
)

// MaxOutput bounds what is kept of a response body or of standard output.
const MaxOutput = 1 << 20

var errTooLong = fmt.Errorf("it is over the limit of a result, %d bytes", MaxOutput)

// Func makes one attempt at a task.
type Func func(ctx context.Context, job *worker.Job[[]byte]) (Output, error)

// Output is the response body or the standard output of an attempt that succeeded.
type Output struct {
	Data []byte
	Cut  error // why Data is not all of it
}

// Write keeps what fits and drops the rest, so that the writer never blocks.
func (o *Output) Write(p []byte) (int, error) {
	kept := min(len(p), MaxOutput-len(o.Data))
	o.Data = append(o.Data, p[:kept]...)
	if kept < len(p) {
		o.Cut = errTooLong
	}
	return len(p), nil
}
