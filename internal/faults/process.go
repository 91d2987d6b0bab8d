package faults

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/worker"
)

// ShortLease is a lease for scenarios that wait for one to lapse.
const ShortLease = time.Second

// Worker describes a worker process. What is zero has the product's default.
type Worker struct {
	// URL and Prefix default to the scene's.
	URL, Prefix  string
	Concurrency  int
	Queues       []worker.Queue
	Lease, Grace time.Duration
	// Hang makes every handler wait until [Process.Release], or until it is cancelled.
	Hang    bool
	Program Program

	// Number and LedgerPath are set by the scene.
	Number     int
	LedgerPath string
}

// Process is a running worker. It ends with the test.
type Process struct {
	*redistest.Child
	Worker
	scene *Scene
	cmd   *exec.Cmd
	stdin io.Writer
}

// Start starts a worker, and returns once it is connected.
func (s *Scene) Start(w Worker) *Process {
	s.T.Helper()
	p := s.Spawn(w)
	redistest.Eventually(s.T, "a worker is up", func() bool {
		exited := p.Exited()
		up := p.Count(Up) > 0
		if exited && !up {
			s.T.Fatalf("worker %d did not start", p.Number)
		}
		return up
	})
	return p
}

// Spawn is Start without the wait.
func (s *Scene) Spawn(w Worker) *Process {
	s.T.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	w.URL, w.Prefix = cmp.Or(w.URL, s.url), cmp.Or(w.Prefix, s.prefix)
	w.Number, w.LedgerPath = len(s.processes)+1, s.Ledger.file.Name()
	encoded, err := json.Marshal(w)
	s.must(err)
	self, err := os.Executable()
	s.must(err)

	p := &Process{Worker: w, scene: s, cmd: exec.Command(self)}
	log, err := os.Create(p.logPath())
	s.must(err)
	defer log.Close()
	p.cmd.Stderr = log
	p.cmd.Env = append(os.Environ(), workerVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	p.stdin, err = p.cmd.StdinPipe()
	s.must(err)
	p.Child, err = redistest.Spawn(p.cmd)
	s.must(err)
	s.processes = append(s.processes, p)
	return p
}

// Kill is kill -9, noted in the ledger.
func (p *Process) Kill() {
	p.Child.Kill()
	p.scene.Ledger.Add(Entry{What: Killed, Worker: p.Number})
}

// Term sends SIGTERM, noted in the ledger.
func (p *Process) Term() {
	p.scene.Ledger.Add(Entry{What: Stopping, Worker: p.Number})
	p.Signal(syscall.SIGTERM)
}

// Stop sends SIGTERM, and requires a clean exit.
func (p *Process) Stop() {
	p.scene.T.Helper()
	p.Term()
	p.Wait()
}

// Wait requires a clean exit.
func (p *Process) Wait() {
	p.scene.T.Helper()
	redistest.Eventually(p.scene.T, "a worker exits", p.Exited)
	if state := p.cmd.ProcessState; !state.Success() {
		p.scene.T.Fatalf("worker %d ended with %s", p.Number, state)
	}
}

// Release lets the handlers of a worker with Hang go on, now and from now on.
func (p *Process) Release() { fmt.Fprintln(p.stdin, sayRelease) }

// Measure returns the worker's live heap in KiB, and its number of goroutines.
func (p *Process) Measure() (heap, goroutines int) {
	p.scene.T.Helper()
	before := p.Count(measured)
	fmt.Fprintln(p.stdin, sayMeasure)
	p.Await(measured, before+1)
	last := p.entries(measured)[before]
	return last.Task, last.Retry
}

// Count is how many entries of one kind the worker has in the ledger.
func (p *Process) Count(what What) int { return len(p.entries(what)) }

// Await waits until the worker has n entries of one kind.
func (p *Process) Await(what What, n int) {
	p.scene.T.Helper()
	redistest.Eventually(p.scene.T, fmt.Sprintf("worker %d has %d × %s", p.Number, n, what), func() bool { return p.Count(what) >= n })
}

func (p *Process) entries(what What) []Entry {
	return slices.DeleteFunc(p.scene.Ledger.Of(what), func(e Entry) bool { return e.Worker != p.Number })
}

// Log is what the worker has written to standard error.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath())
	return string(log)
}

func (p *Process) logPath() string {
	return filepath.Join(filepath.Dir(p.LedgerPath), fmt.Sprintf("worker%d.log", p.Number))
}

// end kills the worker, and fails the test if it had crashed or raced.
func (p *Process) end() {
	const shown = 1500
	p.Child.Kill()
	t, log := p.scene.T, p.Log()
	for _, sign := range []string{"DATA RACE", "\npanic: ", "fatal error: "} {
		if at := strings.Index("\n"+log, sign); at >= 0 {
			t.Errorf("worker %d crashed:\n%s", p.Number, log[max(at-1, 0):])
			return
		}
	}
	if t.Failed() && log != "" {
		t.Logf("worker %d ends its log with:\n%s", p.Number, log[max(len(log)-shown, 0):])
	}
}
