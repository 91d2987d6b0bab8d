package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/jsonl"
	"github.com/reboundq/rebound/queue"
)

// interruptGrace lets the batch that is on its way at an interrupt learn its outcome.
const interruptGrace = 3 * time.Second

// enqueueFile adds a task like model for each line. It stops at the first that
// fails, so that the rest of the file can be sent again.
func (c *command) enqueueFile(ctx context.Context, app *cli.App, q *queue.Client, model queue.Task) error {
	input, err := cli.OpenInput(c.File)
	if err != nil {
		return err
	}
	defer input.Close()
	// If whoever reads the ids goes away, the account must still be given.
	signal.Ignore(syscall.SIGPIPE)
	sending, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	context.AfterFunc(ctx, func() { time.AfterFunc(interruptGrace, abort) })

	var done account
	var tasks []queue.Task
	var array bool // the latest line holds one
	for lines, err := range jsonl.Batches(ctx, input, queue.MaxPayload) {
		if err != nil {
			return done.stop(err)
		}
		var bad error
		tasks, bad = appendTasks(tasks[:0], lines, model)
		lines = lines[:len(tasks)]
		ids, err := q.EnqueueAll(sending, tasks)
		failures := failuresOf(err, len(tasks))
		var printErr error
		for i, line := range lines {
			done.add(line.Number, failures[i])
			array = line.Data[0] == '['
			if failures[i] == nil {
				printErr = c.print(app, ids[i], line.Number)
			}
		}
		if printErr = cmp.Or(printErr, app.Out.Flush()); printErr != nil {
			printErr = fmt.Errorf("cannot print the ids: %w", printErr)
		}
		if err != nil || bad != nil || printErr != nil {
			return done.stop(done.failure, bad, printErr)
		}
	}
	cli.Notef("enqueued %s", cli.Count(done.enqueued, "task"))
	if done.enqueued == 1 && array {
		// An array is a good payload, so this cannot be an error.
		cli.Notef("note: its payload is the whole array; %s", jsonl.ArrayHint)
	}
	return nil
}

// appendTasks appends a task for each line before the first bad one.
func appendTasks(tasks []queue.Task, lines []jsonl.Line, model queue.Task) ([]queue.Task, error) {
	for _, line := range lines {
		task := model.WithPayload(line.Data)
		if err := task.Err(); err != nil {
			if _, ok := errors.AsType[*json.SyntaxError](err); ok {
				hint := "each line must hold one whole JSON value"
				if line.Data[0] == '[' {
					hint += "; " + jsonl.ArrayHint
				}
				err = fmt.Errorf("%w (%s)", err, hint)
			}
			return tasks, &jsonl.LineError{Line: line.Number, Err: err}
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// failuresOf spreads the error of EnqueueAll over its n tasks, by index.
func failuresOf(err error, n int) map[int]error {
	failures := map[int]error{}
	if batch, ok := errors.AsType[*queue.BatchError](err); ok {
		for _, failed := range batch.Failed {
			failures[failed.Index] = failed.Err
		}
	} else if err != nil {
		for i := range n {
			failures[i] = err
		}
	}
	return failures
}
