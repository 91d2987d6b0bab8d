package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/jsonl"
	"github.com/reboundq/rebound/queue"
)

// What can become of a line.
const (
	enqueued = "enqueued"
	refused  = "not enqueued"
	unknown  = "unknown whether enqueued"
)

// An account says what became of every line of a file, as runs of lines that
// fared alike. Blank lines count with the run after them.
type account struct {
	runs     []run
	enqueued int
	failure  error // the first that Redis gave
}

type run struct {
	fate        string
	first, last int
}

func (a *account) add(line int, err error) {
	fate := refused
	switch {
	case err == nil:
		fate = enqueued
		a.enqueued++
	case errors.Is(err, queue.ErrUnknownOutcome):
		fate = unknown
	}
	if err != nil && a.failure == nil {
		a.failure = &jsonl.LineError{Line: line, Err: err}
	}
	a.extend(fate, line)
}

func (a *account) extend(fate string, line int) {
	first := 1
	if n := len(a.runs); n > 0 {
		if a.runs[n-1].fate == fate {
			a.runs[n-1].last = line
			return
		}
		first = a.runs[n-1].last + 1
	}
	a.runs = append(a.runs, run{fate, first, line})
}

// stop returns an error with the causes and the account. Lines not yet added were not enqueued.
func (a *account) stop(causes ...error) error {
	const end = 0
	a.extend(refused, end)
	var report strings.Builder
	for _, r := range a.runs {
		switch r.last {
		case end:
			fmt.Fprintf(&report, "\n  line %d to the end: %s", r.first, r.fate)
		case r.first:
			fmt.Fprintf(&report, "\n  line %d: %s", r.first, r.fate)
		default:
			fmt.Fprintf(&report, "\n  lines %d to %d: %s", r.first, r.last, r.fate)
		}
	}
	return fmt.Errorf("%w\nstopped after enqueueing %s:%s", errors.Join(causes...), cli.Count(a.enqueued, "task"), &report)
}
