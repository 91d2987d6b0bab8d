// Command rebound shows and controls queues.
package main

import (
	_ "time/tzdata" // cron zones must load on a host that has none

	"github.com/reboundq/rebound/internal/cli"
)

// grammar lists the subcommands, each of which has a file of its own.
type grammar struct {
	Stats  statsCommand  `cmd:"" help:"Count the tasks of each queue by state."`
	Task   taskCommand   `cmd:"" help:"Show one task and its attempts."`
	Tasks  tasksCommand  `cmd:"" help:"List tasks by state."`
	Pause  pauseCommand  `cmd:"" help:"Stop workers from claiming a queue's tasks."`
	Resume resumeCommand `cmd:"" help:"Undo a pause."`
	Limit  limitCommand  `cmd:"" help:"Show or change a queue's limits on rate, concurrency and each key."`
	RunNow runNowCommand `cmd:"" help:"Make scheduled and retrying tasks due at once."`
	Cancel cancelCommand `cmd:"" help:"End live tasks, running ones too."`
	Cron   cronCommand   `cmd:"" help:"List the cron schedules and their next runs."`
	Flow   flowCommand   `cmd:"" help:"List, show, answer and cancel flows."`
	Doctor doctorCommand `cmd:"" help:"Check the server's settings and the stored tasks."`
	Web    webCommand    `cmd:"" help:"Serve the dashboard."`
	Dev    devCommand    `cmd:"" help:"Serve an embedded Redis and its dashboard on loopback, for trying things out."`
}

func main() {
	cli.Main("rebound", "Show and control Rebound's queues.", &grammar{})
}
