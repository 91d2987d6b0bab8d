package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

// Result says what becomes of a task's result.
type Result struct {
	Wait bool          `help:"Wait for the task, and print its result in place of its id. Exit 1 if it goes dead or is cancelled."`
	Keep *cli.Duration `placeholder:"DURATION" help:"Keep a record of the task, with its result, this long after it ends (with --wait, built in: 1h)."`
}

func (r Result) options() []queue.Option {
	switch {
	case r.Keep != nil:
		return []queue.Option{queue.Keep(r.Keep.Duration)}
	case r.Wait:
		return []queue.Option{queue.Keep(queue.DefaultKeep)}
	default:
		return nil
	}
}

// await prints the result as the handler gave it, or with --json the whole task,
// however it ended.
func (c *command) await(ctx context.Context, app *cli.App, q *queue.Client, id string) error {
	task, err := q.Wait(ctx, c.Queue, id)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("stopped waiting, and the task goes on (see \"rebound task %s\")", id)
	case app.JSON && task.ID != "":
		return cmp.Or(app.Out.Object(task), err)
	case err != nil:
		return err
	case cli.Watched():
		app.Out.Block("", string(task.Result))
		return nil
	}
	if len(task.Result) > 0 && !task.BinaryResult && !bytes.HasSuffix(task.Result, []byte("\n")) {
		task.Result = append(task.Result, '\n')
	}
	_, err = cli.RawOutput().Write(task.Result)
	return err
}
