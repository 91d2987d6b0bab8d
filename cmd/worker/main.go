// Command worker runs tasks as HTTP requests or shell commands.
package main

import (
	"context"
	"runtime"
	"slices"
	_ "time/tzdata" // cron zones must load on a host that has none

	"github.com/alecthomas/kong"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// command is both the grammar of the flags and the shape of the file.
type command struct {
	Config string `toml:"-" placeholder:"FILE.toml" help:"Read settings from this file. Flags override it."`

	// Each section is one flag group, in a file of its own.
	Handlers   `embed:"" group:"Handlers"`
	Scheduling `embed:"" group:"Scheduling"`
	Defaults   `embed:"" group:"Defaults for tasks that bring none"`
	Alerts     Alerts    `embed:"" toml:"alerts" group:"Alerts"`
	Retention  Retention `embed:"" toml:"retention" group:"Retention of dead tasks"`
	Breakers   `embed:"" group:"Circuit breaker"`
	Crons      `embed:"" group:"Cron"`
	Monitoring `embed:"" group:"Monitoring"`
}

func (c *command) sections() []section {
	return []section{
		&c.Handlers,
		&c.Scheduling,
		&c.Defaults,
		&c.Alerts,
		&c.Retention,
		&c.Breakers,
		&c.Crons,
		&c.Monitoring,
	}
}

// A section checks its settings and adds them to the plan, before there is a connection.
type section interface {
	configure(*plan) error
}

// A plan is what the sections ask for.
type plan struct {
	config worker.Config
	// handlerOptions has an entry for each kind with a handler, which later sections add to.
	handlerOptions map[string][]worker.HandlerOption
	// steps run in order, once the worker exists and before it starts.
	steps []func(context.Context, *process) error
}

// A process is a worker that is about to run.
type process struct {
	app    *cli.App
	queue  *queue.Client
	worker *worker.Worker
	// cleanups run in reverse order, after the worker has drained.
	cleanups []func()
}

// heapFloor is never touched, so it takes no memory itself. It makes the collector
// wait for this much more garbage: a worker's live heap is so small that requests
// would otherwise set off a collection every few milliseconds.
var heapFloor = make([]byte, 8<<20)

func main() {
	defer runtime.KeepAlive(heapFloor)
	cli.Main("worker", "Run tasks as HTTP requests or shell commands, until SIGINT or SIGTERM.", &command{})
}

// Run works until ctx ends, and then drains.
func (c *command) Run(ctx context.Context, app *cli.App, flags *kong.Context) error {
	if err := c.load(app, flags); err != nil {
		return err
	}
	plan := plan{config: worker.Config{Logger: app.Log}, handlerOptions: map[string][]worker.HandlerOption{}}
	for _, section := range c.sections() {
		if err := section.configure(&plan); err != nil {
			return cli.Usagef("%w", err)
		}
	}
	// A worker that serves no queue may have only schedules.
	if len(c.Entries) == 0 && (len(c.CronEntries) == 0 || len(plan.config.Queues) > 0) {
		return cli.Usagef("no handler: give --http KIND=URL, --exec KIND=COMMAND, or --config with a [[handler]] table")
	}

	q, err := app.Open(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil // told to stop before it began, as a deploy may
		}
		return err
	}
	defer q.Close()
	w, err := worker.New(q, plan.config)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	p := &process{app: app, queue: q, worker: w}
	defer p.clean()
	for _, step := range plan.steps {
		if err := step(ctx, p); err != nil {
			return err
		}
	}
	return w.Run(ctx)
}

func (p *process) clean() {
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}
