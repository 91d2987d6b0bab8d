// Command dlq inspects, mends and replays dead tasks.
package main

import "github.com/reboundq/rebound/internal/cli"

func main() {
	cli.Main("dlq", "Inspect, mend and replay dead tasks.", &struct {
		Summary summaryCommand `cmd:"" help:"Group dead tasks by kind and cause."`
		List    listCommand    `cmd:"" help:"List dead tasks, the latest first."`
		Show    showCommand    `cmd:"" help:"Show a dead task's payload, policy and attempts."`
		Edit    editCommand    `cmd:"" help:"Change the payloads of dead tasks."`
		Replay  replayCommand  `cmd:"" help:"Run dead tasks again, with a fresh retry budget."`
		Export  exportCommand  `cmd:"" help:"Write dead tasks to standard output as JSON Lines."`
		Import  importCommand  `cmd:"" help:"Restore exported tasks as dead tasks."`
		Purge   purgeCommand   `cmd:"" help:"Delete dead tasks for good."`
	}{})
}
