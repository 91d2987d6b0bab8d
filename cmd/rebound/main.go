// Command rebound shows and controls queues.
package main

import "github.com/reboundq/rebound/internal/cli"

// grammar lists the subcommands, each of which has a file of its own.
type grammar struct {
	Stats  statsCommand  `cmd:"" help:"Count the tasks of each queue by state."`
	Task   taskCommand   `cmd:"" help:"Show one task and its attempts."`
	Doctor doctorCommand `cmd:"" help:"Check the server's settings and the stored tasks."`
	Dev    devCommand    `cmd:"" help:"Serve an embedded Redis on loopback, for trying things out."`
}

func main() {
	cli.Main("rebound", "Show and control Rebound's queues.", &grammar{})
}
