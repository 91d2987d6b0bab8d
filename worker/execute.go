package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"time"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
)

// failure is a try that did not succeed.
type failure struct {
	err    error
	text   string
	stack  string
	advice retry.Advice
	// final is set if the task dies of it whatever retries it has left.
	final queue.Reason
}

func (t *task) timeout() time.Duration {
	if t.handler == nil {
		return queue.DefaultTimeout
	}
	return cmp.Or(t.Timeout, t.handler.settings.Timeout)
}

// execute runs a task and sets its outcome.
func (p *pool) execute(t *task) {
	if t.Outcome == store.Park {
		return
	}
	if t.Damage != nil || t.Crashes >= guiltyAfter || t.handler == nil {
		p.refuse(t)
		return
	}
	t.attempt = Attempt{
		ID: t.ID(), Queue: t.feed.queue.Name(), Kind: t.Kind, Key: t.Key, IdempotencyKey: t.IdempotencyKey(),
		RetryCount: t.Retries, MaxRetries: cmp.Or(t.Tries, t.handler.settings.Tries) - 1,
		sealedTask: sealed.Seal(t), CycleCount: t.Cycles + 1, MaxCycles: cmp.Or(t.MaxCycles, t.handler.maxCycles),
		Payload: []byte(t.Payload), Binary: t.Binary, Headers: maps.Clone(t.Headers),
	}
	t.number, t.waited = t.Retries+1, time.Duration(max(p.store.Clock(t.since)-t.ReadySince(0), 0))*time.Millisecond
	if len(p.observers) > 0 {
		p.emit(t.describe(Started))
	}

	var (
		failed   *failure
		returned bool
	)
	defer func() {
		if !returned {
			failed = panicked(recover())
		}
		t.ran = time.Since(t.since)
		p.conclude(t, failed, t.ctx.cancel(context.Canceled))
	}()
	if err := t.handler.run(&t.ctx, &t.attempt); err != nil {
		failed = t.examine(err)
	}
	returned = true
}

// examine reads a handler's error. That runs the user's code, which may panic.
func (t *task) examine(err error) *failure {
	f := &failure{err: err, text: err.Error(), advice: retry.Classify(err)}
	if errors.Is(err, context.DeadlineExceeded) && !time.Now().Before(t.ctx.deadline) {
		f.text = fmt.Sprintf("timed out after %s: %s", t.timeout(), f.text)
	}
	if _, undecodable := errors.AsType[undecodableError](err); undecodable {
		f.final = queue.Undecodable
	} else if f.advice.Permanent || (f.advice == retry.Advice{} && t.handler.retryIf != nil && !t.handler.retryIf(err)) {
		f.final = queue.Permanent
	}
	return f
}

func panicked(value any) *failure {
	err := errors.New("the handler called runtime.Goexit")
	if value != nil {
		err = fmt.Errorf("panic: %v", value)
	}
	return &failure{err: err, text: err.Error(), stack: string(debug.Stack())}
}

// refuse sets the outcome of a task that must not, or cannot, be run.
func (p *pool) refuse(t *task) {
	t.number = t.Retries + 1
	fail := func(reason queue.Reason, err error) {
		p.bury(t, &failure{err: err, text: err.Error()}, reason)
	}
	switch {
	case errors.Is(t.Damage, store.ErrMissing):
		t.Outcome, t.event = store.Lost, lost
	case t.Damage != nil:
		fail(queue.Undecodable, t.Damage)
	case t.Crashes >= guiltyAfter:
		fail(queue.Crashed, fmt.Errorf("%d workers were lost while they held the task, the last while it ran nothing else", t.Crashes))
	case !p.awaitHandler(t):
		fail(queue.UnknownKind, fmt.Errorf("no worker has had a handler for kind %q for %s", t.Kind, unhandledLimit))
	}
}
