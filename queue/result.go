package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
)

// The states of a task that has ended and left a record; see [Keep].
const (
	Done      State = store.StateDone
	Cancelled State = store.StateCancelled
)

const (
	// DefaultKeep is how long a result stays if nothing gives a [Keep].
	DefaultKeep = time.Hour
	// DefaultMaxCycles bounds a loop if nothing gives a [MaxCycles].
	DefaultMaxCycles = 1000
)

// Errors of [Client.Wait] and [Client.Call].
var (
	// ErrDead means that the task is in the dead-letter queue.
	ErrDead = errors.New("the task is dead")
	// ErrCancelled means that the task was cancelled, or skipped by its flow. It is
	// also the cause with which the context of a cancelled task's handler ends.
	ErrCancelled = errors.New("the task was cancelled")
)

// Keep leaves a record of a task, or of each task of a kind, for d after it has
// succeeded or been cancelled. The record holds the handler's result, if there
// is one, for [Client.Wait] and [Client.Lookup]. Redis frees it by itself.
func Keep(d time.Duration) Option {
	return option("Keep", spec.Task|spec.Kind, func(s *spec.Spec) error {
		if d <= 0 {
			return fmt.Errorf("%s is not positive", d)
		}
		s.Keep = store.Millis(d)
		return nil
	})
}

// MaxCycles allows a task n cycles, the first included, in place of
// [DefaultMaxCycles]. A handler that asks for one more makes the task dead.
func MaxCycles(n int) Option {
	return option("MaxCycles", spec.Task|spec.Kind, func(s *spec.Spec) error {
		if n < 1 {
			return fmt.Errorf("%d is not positive", n)
		}
		s.MaxCycles = min(n, math.MaxInt32)
		return nil
	})
}

// Progress is how far a running handler says that it is.
type Progress struct {
	Done int64 `json:"done"`
	// Total is 0 if it is not known.
	Total   int64  `json:"total,omitzero"`
	Message string `json:"message,omitzero"`
}

// describeWork sets what tells of the task's flow, loop and result.
func (i *Info) describeWork(found store.Found) {
	flow, step, _ := found.Step.Parse()
	i.Flow, i.Step, i.CycleCount, i.Progress = flow.ID, step, found.Cycles+1, Progress(found.Progress)
	if e := found.Ending; e != nil {
		i.EndedAt, i.Result, i.BinaryResult = instant(e.EndedAt), e.Result.Data(), e.Result.Binary()
	}
}

// workJSON is those fields as the commands print them. A result that is not JSON
// becomes a string, and the encoding says "text" or "base64".
type workJSON struct {
	Flow       string          `json:"flow,omitzero"`
	Step       string          `json:"step,omitzero"`
	CycleCount int             `json:"cycle_count,omitzero"`
	Progress   Progress        `json:"progress,omitzero"`
	EndedAt    time.Time       `json:"ended_at,omitzero"`
	Result     json.RawMessage `json:"result,omitzero"`
	Encoding   string          `json:"result_encoding,omitzero"`
}

func (i Info) workAsJSON() workJSON {
	j := workJSON{Flow: i.Flow, Step: i.Step, Progress: i.Progress, EndedAt: i.EndedAt, Result: i.Result}
	if i.CycleCount > 1 {
		j.CycleCount = i.CycleCount
	}
	if i.BinaryResult && utf8.Valid(i.Result) {
		j.Result, _ = json.Marshal(string(i.Result)) // text always encodes
		j.Encoding = "text"
	} else if i.BinaryResult {
		j.Result, _ = json.Marshal(i.Result) // bytes always encode
		j.Encoding = "base64"
	}
	return j
}

// ResultAs decodes the result of a task that is [Done]. With none it returns the
// zero R. A result that is not JSON fits a []byte or a string.
func (i Info) ResultAs[R any]() (R, error) {
	return spec.DecodeValue[R](i.Result, i.BinaryResult)
}

// Wait returns a task once it has succeeded. If it goes dead or is cancelled, Wait
// returns it with [ErrDead] or [ErrCancelled]. An empty queue name means any, as
// for [Client.Lookup]. Wait outlasts an outage of Redis, and ends with ctx.
//
// Enqueue the task with [Keep], so that Redis announces its end. Without that
// Wait has to poll, and a task that leaves no record ends as [ErrNotFound].
func (c *Client) Wait(ctx context.Context, queue, id string) (Info, error) {
	if queue == "" {
		info, err := c.Lookup(ctx, "", id)
		if err != nil {
			return Info{}, err
		}
		queue = info.Queue
	}
	found, err := c.store.Queue(queue).Await(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return Info{}, fmt.Errorf("%w: %q is not stored, and has left no record", err, id)
	}
	if err != nil {
		return Info{}, fmt.Errorf("wait for task %q: %w", id, err)
	}
	switch info := describe(found); info.State { // a wait ends in no live state
	case Dead:
		return info, fmt.Errorf("%w: %q (%s): %s", ErrDead, id, info.Reason, info.Error)
	case Cancelled:
		return info, fmt.Errorf("%w: %q", ErrCancelled, id)
	default:
		return info, nil
	}
}

// Call enqueues a task, waits for it as [Client.Wait] does, and returns its result.
// If ctx ends first, the task still runs. Without a [Keep] of its own, the task
// gets [DefaultKeep].
func (c *Client) Call[R any](ctx context.Context, task Task) (result R, err error) {
	if task.Err() == nil && sealed.Open(task).Keep == 0 {
		task = task.With(Keep(DefaultKeep))
	}
	id, err := c.Enqueue(ctx, task)
	if err != nil {
		return result, err
	}
	// Middleware may have chosen another queue.
	info, err := c.Wait(ctx, task.Queue(), id)
	if errors.Is(err, ErrNotFound) {
		info, err = c.Wait(ctx, "", id)
	}
	if err != nil {
		return result, err
	}
	return info.ResultAs[R]()
}
