package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

var _ = register(&scenario{
	name: "worker-exec", group: "wide", rank: 30,
	title: "`worker --exec`; bare is os/exec", unit: tasksPerSecond,
	tasks:  sizes{rebound: 3_000, bare: 3_000},
	target: target{system: bare},
	setup:  setup{Concurrency: 10},
	run:    runScripts,
})

// runScripts has each task append its payload to a file, with shell builtins
// alone, and fills the ledger from that file.
func runScripts(t *trial) error {
	path := filepath.Join(t.dir, "runs")
	script := `read -r line; echo "$line" >> '` + path + `'`
	signLedger := func() error {
		runs, err := os.ReadFile(path)
		for line := range bytes.Lines(runs) {
			seq, err := leadingSeq(line)
			if err != nil {
				return err
			}
			t.ledger.record(seq)
		}
		return err
	}

	if t.system == bare {
		before := cpuTime(syscall.RUSAGE_CHILDREN)
		err := t.timed(func() error {
			return inParallel(t.setup.concurrency(), t.n, func(seq int) error {
				body, err := json.Marshal(t.setup.payload(seq))
				if err != nil {
					return err
				}
				cmd := exec.CommandContext(t.ctx, "sh", "-c", script)
				cmd.Stdin = bytes.NewReader(body)
				return cmd.Run()
			})
		})
		t.processCPU += cpuTime(syscall.RUSAGE_CHILDREN) - before
		return errors.Join(err, signLedger(), t.ledger.check(1))
	}

	if err := t.fill(); err != nil {
		return err
	}
	return t.drainWithCommand(func(*command) error {
		err := t.await("Redis to hold no task", func() (bool, error) {
			held, err := t.sys.held(t.ctx)
			return held.live == 0, errors.Join(err, t.sleep(10*time.Millisecond))
		})
		return errors.Join(err, signLedger())
	}, "--exec", kindName+"="+script)
}
