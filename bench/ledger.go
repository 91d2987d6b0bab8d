package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// A ledger counts the runs of each task. It is a mapped file, so that worker
// processes share it and its size has no effect on the garbage collector's pace.
type ledger struct {
	mapped []byte
	sum    *atomic.Uint32
	runs   []atomic.Uint32
}

// openLedger maps the ledger of n tasks in dir, creating it if need be.
func openLedger(dir string, n int) (*ledger, error) {
	f, err := os.OpenFile(filepath.Join(dir, "ledger"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size := 4 * (n + 1)
	if err := f.Truncate(int64(size)); err != nil {
		return nil, err
	}
	mapped, err := syscall.Mmap(int(f.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	words := unsafe.Slice((*atomic.Uint32)(unsafe.Pointer(&mapped[0])), n+1)
	return &ledger{mapped: mapped, sum: &words[0], runs: words[1:]}, nil
}

// record counts a run of a task and returns which run it is, from 1.
func (l *ledger) record(seq int) int {
	run := l.runs[seq].Add(1)
	l.sum.Add(1)
	return int(run)
}

func (l *ledger) total() int { return int(l.sum.Load()) }

// check fails unless every task ran the given number of times.
func (l *ledger) check(each int) error {
	for seq := range l.runs {
		if got := int(l.runs[seq].Load()); got != each {
			return fmt.Errorf("task %d ran %d times, want %d", seq, got, each)
		}
	}
	return nil
}

func (l *ledger) close() error { return syscall.Munmap(l.mapped) }
