package main

import (
	"bytes"
	"context"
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
	title: "`worker --http`; bare is a Go HTTP client, in a process of its own too", unit: tasksPerSecond,
	tasks:  sizes{rebound: 60_000, bare: 60_000},
	target: target{must: 0.7, system: bare},
	run:    againstBare(postFromOwnProcess),
}, &scenario{
	name: "worker-http-inside", group: "wide", rank: 20,
	title: "the same, with the bare client inside the server's process", unit: tasksPerSecond,
	tasks:  sizes{rebound: 60_000, bare: 60_000},
	target: target{must: 0.7, system: bare},
	run:    againstBare(postFromServerProcess),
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

// againstBare times the worker command, or a bare client in the way given.
func againstBare(post func(*trial) error) func(*trial) error {
	return func(t *trial) error {
		if t.system == bare {
			return errors.Join(post(t), t.ledger.check(1))
		}
		return drainOverHTTP(t, func(*command) error { return nil })
	}
}

func postFromServerProcess(t *trial) error {
	post, err := bareClient(t.ctx, t.serveLedger(), t.setup, t.n)
	if err != nil {
		return err
	}
	return t.timed(post)
}

func postFromOwnProcess(t *trial) error {
	c, err := t.spawn(orders{PostTo: t.serveLedger(), Setup: t.setup, Tasks: t.n})
	if err != nil {
		return err
	}
	if err := t.timed(func() error { return errors.Join(c.begin(), c.wait()) }); err != nil {
		return err
	}
	t.chargeFor(c.cmd)
	return nil
}

// bareClient returns a function that sends n ready-made bodies over connections
// that are kept open.
func bareClient(ctx context.Context, url string, s setup, n int) (post func() error, err error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: s.concurrency()}}
	bodies := make([][]byte, n)
	for seq := range bodies {
		if bodies[seq], err = json.Marshal(s.payload(seq)); err != nil {
			return nil, err
		}
	}
	return func() error {
		return inParallel(s.concurrency(), n, func(seq int) error {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(bodies[seq]))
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
	}, nil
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
