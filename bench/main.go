// Bench measures Rebound beside asynq, taskq and bare Redis, each on a fresh
// redis-server that it starts, and prints the medians as Markdown.
//
//	go run .                                  the main table
//	go run . -list                            every group and scenario
//	go run . -only drain -systems rebound -runs 1 -cpuprofile cpu.prof
//
// A scenario is one file that calls register; drain.go is the model.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
)

type options struct {
	systems []string
	runs    int
	size    float64
	profile *profiler // nil unless a profile is wanted
}

func main() {
	logging.Disable()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	run := runBench
	if isChild() {
		run = runChild
	}
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runBench(ctx context.Context) error {
	var opts options
	only := flag.String("only", "main,slow", "groups and scenarios to run, separated by commas, or all")
	systems := flag.String("systems", strings.Join(allSystems, ","), "systems to run")
	flag.IntVar(&opts.runs, "runs", 3, "runs to take the median of")
	flag.Float64Var(&opts.size, "size", 1, "factor on every scenario's number of tasks")
	profile := flag.String("cpuprofile", "", "write a CPU profile of the timed parts to this `file`")
	list := flag.Bool("list", false, "list the scenarios and run none")
	flag.Parse()

	if *list {
		return printList(os.Stdout)
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q (choose scenarios with -only)", flag.Arg(0))
	}
	if opts.runs < 1 || opts.size <= 0 {
		return fmt.Errorf("-runs %d and -size %g must both be positive", opts.runs, opts.size)
	}
	opts.systems = strings.Split(*systems, ",")
	for _, name := range opts.systems {
		if !slices.Contains(allSystems, name) {
			return fmt.Errorf("unknown system %q (there are %s)", name, strings.Join(allSystems, ", "))
		}
	}
	chosen, err := choose(strings.Split(*only, ","))
	if err != nil {
		return err
	}
	if *profile != "" {
		opts.profile = &profiler{path: *profile}
	}
	cells := plan(chosen, opts.systems)
	if len(cells) == 0 {
		return fmt.Errorf("no scenario in %q runs on %s", *only, *systems)
	}
	err = measure(ctx, cells, opts)
	printReport(os.Stdout, cells, opts)
	return err
}
