// Command enqueue adds one task, or a file of them.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

type command struct {
	Kind    string `arg:"" help:"Kind of task, which picks its handler."`
	Payload string `arg:"" optional:"" name:"json" help:"Payload (built in: {})."`

	File  string        `placeholder:"FILE" xor:"id" help:"Enqueue each line of this JSON Lines file; - for standard input."`
	Queue string        `default:"default" placeholder:"NAME" help:"Queue to join (built in: ${default})."`
	ID    string        `name:"id" xor:"id" placeholder:"ID" help:"Use this id, and refuse the task while another has it."`
	Delay *cli.Duration `xor:"start" placeholder:"DURATION" help:"Start no sooner than this from now."`
	At    *cli.Time     `xor:"start" placeholder:"TIME" help:"Start no sooner than this: RFC 3339, or a local date and time."`

	WaitReplicas        cli.Positive `placeholder:"N" help:"Succeed only once N replicas have the task."`
	WaitReplicasTimeout cli.Duration `default:"5s" placeholder:"DURATION" help:"How long to wait for them (built in: ${default})."`

	Keys   cli.Keys   `embed:"" group:"Keys"`
	Result Result     `embed:""`
	Policy cli.Policy `embed:"" group:"Policy (else the worker's)"`
}

// accepted is the line that --json prints for each task.
type accepted struct {
	ID    string `json:"id"`
	Queue string `json:"queue"`
	Kind  string `json:"kind"`
	Line  int    `json:"line,omitempty"`
}

func main() {
	cli.Main("enqueue", "Add a task, or one for each line of a file, and print the ids.", &command{})
}

// Run checks all that it can before it connects.
func (c *command) Run(ctx context.Context, app *cli.App) error {
	if c.File != "" && c.Payload != "" {
		return cli.Usagef("give a payload or --file, not both")
	}
	if c.File != "" && c.Result.Wait {
		return cli.Usagef("--wait is for one task, not for --file")
	}
	if c.File != "" && c.Keys.Unique != "" {
		return cli.Usagef("--unique and --file can't be used together, since every line but the first would be refused")
	}
	if c.WaitReplicasTimeout.Duration == 0 {
		return cli.Usagef("--wait-replicas-timeout must be more than 0")
	}
	options, err := c.options()
	if err != nil {
		return err
	}
	task := queue.NewKind[json.RawMessage](c.Kind).Task([]byte(cmp.Or(c.Payload, "{}")), options...)
	if err := task.Err(); err != nil {
		return cli.Usagef("%w", err)
	}
	if !utf8.ValidString(c.Payload) {
		return cli.Usagef("the payload is not valid UTF-8")
	}

	if in, err := os.Stdin.Stat(); err == nil && c.Payload == "" && c.File == "" && in.Mode()&os.ModeCharDevice == 0 {
		cli.Notef("the payload is {}, since none was given; standard input is read only with --file -")
	}

	var connection []queue.Option
	if c.WaitReplicas > 0 {
		connection = append(connection, queue.WaitForReplicas(int(c.WaitReplicas), c.WaitReplicasTimeout.Duration))
	}
	q, err := app.Open(ctx, connection...)
	if err != nil {
		return err
	}
	defer q.Close()
	if c.File != "" {
		return c.enqueueFile(ctx, app, q, task)
	}
	id, err := q.Enqueue(ctx, task)
	if errors.Is(err, queue.ErrNotReplicated) {
		return fmt.Errorf("%w (task %s is stored and will run, unless a failover loses it)", err, id)
	}
	if errors.Is(err, queue.ErrUnknownOutcome) {
		return fmt.Errorf("%w (\"rebound task %s\" finds it if it was stored and has not yet run)", err, id)
	}
	if err != nil {
		return err
	}
	if c.Result.Wait {
		return c.await(ctx, app, q, id)
	}
	return c.print(app, id, 0)
}

func (c *command) options() ([]queue.Option, error) {
	options, err := c.Policy.Options()
	if err != nil {
		return nil, err
	}
	keys, err := c.Keys.Options()
	if err != nil {
		return nil, err
	}
	options = append(append(options, keys...), queue.In(c.Queue))
	if c.ID != "" {
		options = append(options, queue.ID(c.ID))
	}
	if c.Delay != nil {
		options = append(options, queue.Delay(c.Delay.Duration))
	}
	if c.At != nil {
		options = append(options, queue.At(c.At.Time))
	}
	return append(options, c.Result.options()...), nil
}

func (c *command) print(app *cli.App, id string, line int) error {
	if app.JSON {
		return app.Out.Object(accepted{ID: id, Queue: c.Queue, Kind: c.Kind, Line: line})
	}
	app.Out.Line(id)
	return nil
}
