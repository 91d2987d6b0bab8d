package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
)

var _ = register(&scenario{
	name: "worker-http", group: "wide", rank: 20,
	title: "`worker --http`; bare is a Go HTTP client", unit: tasksPerSecond,
	tasks:  sizes{rebound: 60_000, bare: 60_000},
	target: target{must: 0.7, system: bare},
	run: func(t *trial) error {
		if t.system == bare {
			return postDirectly(t)
		}
		return drainOverHTTP(t, func(*command) error { return nil })
	},
},
	peakMemory("worker-memory", "small tasks", 100, 500_000, 50),
	peakMemory("worker-memory-16k", "16 KiB tasks", 16<<10, 30_000, 0),
	peakMemory("worker-memory-1m", "1 MiB tasks", 1<<20, 1_000, 0),
)

// serveLedger starts an HTTP server that signs the ledger for each payload.
// It reads no more JSON than the number, which comes first, so that it hides
// as little as it can of the client's cost.
func (t *trial) serveLedger() (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		head := make([]byte, 24)
		_, readErr := io.ReadFull(r.Body, head)
		_, restErr := io.Copy(io.Discard, r.Body)
		seq, err := leadingSeq(head)
		if err := errors.Join(readErr, restErr, err); err != nil {
			t.fail(err)
			return
		}
		t.ledger.record(seq)
		w.WriteHeader(http.StatusNoContent)
	}))
	t.cleanup(func() error {
		server.Close()
		return nil
	})
	return server.URL
}

func leadingSeq(head []byte) (int, error) {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(head, []byte(`{"seq":`)), []byte(","))
	return strconv.Atoi(string(digits))
}

// drainOverHTTP calls drained while the worker is still up.
func drainOverHTTP(t *trial, drained func(*command) error) error {
	if err := t.fill(); err != nil {
		return err
	}
	wait := func(c *command) error {
		if err := t.awaitEmpty(1); err != nil {
			return err
		}
		return drained(c)
	}
	return t.drainWithCommand(wait, "--http", kindName+"="+t.serveLedger())
}

// postDirectly sends ready-made bodies over connections that are kept open.
func postDirectly(t *trial) error {
	url, slots := t.serveLedger(), t.setup.concurrency()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: slots}}
	bodies := make([][]byte, t.n)
	for seq := range bodies {
		var err error
		if bodies[seq], err = json.Marshal(t.setup.payload(seq)); err != nil {
			return err
		}
	}
	err := t.timed(func() error {
		return inParallel(slots, t.n, func(seq int) error {
			request, err := http.NewRequestWithContext(t.ctx, http.MethodPost, url, bytes.NewReader(bodies[seq]))
			if err != nil {
				return err
			}
			request.Header.Set("Content-Type", "application/json")
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
	})
	return errors.Join(err, t.ledger.check(1))
}

func peakMemory(name, what string, payloadBytes, n int, must float64) *scenario {
	return &scenario{
		name: name, group: "wide", rank: 40,
		title: "peak memory of `worker --http` on a backlog of " + what, unit: megabytes,
		tasks:  sizes{rebound: n},
		target: target{must: must},
		setup:  setup{PayloadBytes: payloadBytes},
		run: func(t *trial) error {
			var peak float64
			err := drainOverHTTP(t, func(c *command) (err error) {
				peak, err = peakMegabytes(c.Process.Pid)
				return err
			})
			t.note, t.value = figure(t.value)+" tasks/s.", peak
			return err
		},
	}
}

// peakMegabytes returns the most that a running process has had resident. It
// needs Linux. The figure in a child's rusage will not do: it starts from the
// parent's.
func peakMegabytes(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
