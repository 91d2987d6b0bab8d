package cli

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

// Task writes one task in full: its state, policy and payload, and the timeline of its attempts.
func (o *Output) Task(task queue.Info) error {
	if o.asJSON {
		return o.Object(task)
	}
	o.field("ID", task.ID)
	o.field("Queue", task.Queue)
	o.field("Kind", task.Kind)
	o.field("Key", key(task))
	o.field("Unique", unique(task))
	o.field("State", state(task))
	o.work(task)
	o.field("Cause", task.Cause)
	o.field("Enqueued", Stamp(task.EnqueuedAt))
	o.field("Retries", retries(task))
	if task.EndedAt.IsZero() {
		o.field("Policy", policy(task))
	}
	o.field("Idempotency", task.IdempotencyKey)
	for _, name := range slices.Sorted(maps.Keys(task.Headers)) {
		o.field("Header", name+": "+task.Headers[name])
	}
	o.field("Payload", payload(task.Payload, task.Binary))
	if task.OriginalPayload != nil {
		o.field("Original", payload(task.OriginalPayload, task.Binary))
	}
	if n := len(task.Attempts); n == 0 || task.Attempts[n-1].Error != task.Error {
		o.field("Error", task.Error)
	}
	o.timeline(task)
	return nil
}

func key(task queue.Info) string {
	if task.Ordered {
		return task.Key + " (ordered)"
	}
	return task.Key
}

func unique(task queue.Info) string {
	if task.Unique != "" && task.UniqueFor > 0 {
		return fmt.Sprintf("%s, and for %s after a success", task.Unique, task.UniqueFor)
	}
	return task.Unique
}

// work writes what a task has of a flow, a loop, progress and a result.
func (o *Output) work(task queue.Info) {
	if task.Flow != "" {
		o.field("Flow", task.Flow+", step "+task.Step)
	}
	if task.CycleCount > 1 {
		o.field("Cycle", strconv.Itoa(task.CycleCount))
	}
	if p := task.Progress; p.Total > 0 {
		o.field("Progress", strings.TrimSpace(fmt.Sprintf("%d of %d %s", p.Done, p.Total, p.Message)))
	} else if p != (queue.Progress{}) {
		o.field("Progress", strings.TrimSpace(fmt.Sprintf("%d %s", p.Done, p.Message)))
	}
	o.field("Result", strings.TrimSpace(payload(task.Result, !utf8.Valid(task.Result))))
}

func (o *Output) field(name, value string) {
	if value != "" {
		o.Linef("%-12s %s", name, value)
	}
}

func (o *Output) timeline(task queue.Info) {
	if len(task.Attempts) > 0 {
		o.Line("")
	}
	var before queue.Attempt
	for _, a := range task.Attempts {
		if a.Replay > before.Replay {
			o.Linef("Replay %d", a.Replay)
			before.Number = 0
		}
		if skipped := a.Number - before.Number - 1; skipped > 0 {
			o.Linef("(%s not kept)", Count(skipped, "attempt"))
		}
		heading := fmt.Sprintf("Attempt %d at %s on %s, for %s", a.Number, Stamp(a.StartedAt), cmp.Or(a.Worker, "-"), a.Duration.Round(time.Millisecond))
		if a.Reason != "" {
			heading += fmt.Sprintf(", then dead (%s)", a.Reason)
		}
		o.Line(heading)
		o.Block("    ", a.Error)
		o.Block("    ", a.Stack)
		before = a
	}
	if len(task.Attempts) > 0 && task.Replays > before.Replay {
		o.Linef("Replay %d", task.Replays)
	}
}

func payload(data []byte, binary bool) string {
	if binary {
		return "base64:" + base64.StdEncoding.EncodeToString(data)
	}
	return string(data)
}

func state(task queue.Info) string {
	switch {
	case task.State == queue.Dead:
		return fmt.Sprintf("dead (%s) since %s", task.Reason, Stamp(task.DiedAt))
	case !task.EndedAt.IsZero():
		return fmt.Sprintf("%s at %s", task.State, Stamp(task.EndedAt))
	case !task.DueAt.IsZero():
		return fmt.Sprintf("%s, due %s", task.State, Stamp(task.DueAt))
	case task.Worker != "":
		return fmt.Sprintf("%s on %s", task.State, task.Worker)
	default:
		return string(task.State)
	}
}

func retries(task queue.Info) string {
	if task.MaxRetries < 0 {
		return strconv.Itoa(task.RetryCount)
	}
	return fmt.Sprintf("%d of %d", task.RetryCount, task.MaxRetries)
}

// policy names the settings that the task has, as the flags that give them.
func policy(task queue.Info) string {
	p := task.Policy
	return cmp.Or(strings.TrimSpace(setting("initial", p.Initial)+setting("factor", p.Factor)+
		setting("max-interval", p.MaxInterval)+setting("jitter", p.Jitter)+
		setting("max-elapsed", p.MaxElapsed)+setting("timeout", task.Timeout)), "the worker's")
}

func setting[T time.Duration | float64](flag string, value T) string {
	switch value {
	case 0:
		return ""
	case retry.None:
		return " --" + flag + " 0"
	default:
		return fmt.Sprintf(" --%s %v", flag, value)
	}
}
