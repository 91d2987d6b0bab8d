package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

var _ = register(&scenario{
	name: "enqueue-file", group: "wide", rank: 10,
	title: "`enqueue --file`", unit: tasksPerSecond,
	tasks:  sizes{rebound: 250_000},
	target: target{must: 0.5, system: rebound, scenario: "enqueue-all"},
	run:    enqueueFile,
})

func enqueueFile(t *trial) error {
	path := filepath.Join(t.dir, "tasks.jsonl")
	if err := writePayloads(path, t.setup, t.n); err != nil {
		return err
	}
	c, err := t.command("enqueue", kindName, "--file", path)
	if err != nil {
		return err
	}
	if err := t.timed(func() error { return c.explain(c.Run()) }); err != nil {
		return err
	}
	t.chargeFor(c.Cmd)
	return t.verify()
}

func writePayloads(path string, s setup, n int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	encoder := json.NewEncoder(w)
	for seq := 0; seq < n && err == nil; seq++ {
		err = encoder.Encode(s.payload(seq))
	}
	return errors.Join(err, w.Flush(), f.Close())
}
