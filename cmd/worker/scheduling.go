package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// Scheduling says which queues the worker serves, and how much it takes on.
type Scheduling struct {
	QueueFlags  []string     `toml:"-" name:"queue" sep:"none" placeholder:"NAME[=WEIGHT]" help:"Serve this queue; repeat for more (built in: default)."`
	SlotFlags   []string     `toml:"-" name:"slots" sep:"none" placeholder:"NAME=N" help:"Let a queue use at most N slots."`
	Queues      []queueEntry `toml:"queue" kong:"-"`
	Strict      bool         `toml:"strict" help:"Serve queues in the order given, and not by weight."`
	Concurrency int          `toml:"concurrency" default:"10" placeholder:"N" help:"Tasks to run at once (built in: ${default})."`
	Lease       cli.Duration `toml:"lease" default:"10s" placeholder:"DURATION" help:"How long a silent worker keeps its tasks (built in: ${default})."`
	Grace       cli.Duration `toml:"grace" default:"25s" placeholder:"DURATION" help:"How long running tasks get at shutdown (built in: ${default})."`
	Name        string       `toml:"name" placeholder:"NAME" help:"Name in each task's history (built in: host and process id)."`
}

// queueEntry is a [[queue]] table.
type queueEntry struct {
	Name   string      `toml:"name"`
	Weight *int        `toml:"weight"`
	Slots  *int        `toml:"slots"`
	Limits *cli.Limits `toml:"limits"`
}

func (s *Scheduling) configure(p *plan) error {
	if s.Concurrency < 1 {
		return fmt.Errorf("the concurrency is %d; it must be at least 1", s.Concurrency)
	}
	if s.Lease.Duration == 0 {
		return errors.New("the lease must be more than 0")
	}
	if err := s.applyFlags(); err != nil {
		return err
	}
	for _, entry := range s.Queues {
		q := worker.Queue{Name: entry.Name}
		if entry.Weight != nil {
			q.Weight = *entry.Weight
		}
		if entry.Slots != nil {
			q.Slots = *entry.Slots
		}
		if entry.Limits != nil {
			q.Limits = new(entry.Limits.Over(queue.Limits{}))
		}
		if entry.Weight != nil && q.Weight < 1 || entry.Slots != nil && q.Slots < 1 {
			return fmt.Errorf("queue %q: a weight or a number of slots must be at least 1", q.Name)
		}
		p.config.Queues = append(p.config.Queues, q)
	}
	p.config.Name, p.config.Strict, p.config.Concurrency = s.Name, s.Strict, s.Concurrency
	// The library reads a grace of 0 as its default; here it means none.
	p.config.Lease, p.config.Grace = s.Lease.Duration, max(s.Grace.Duration, time.Nanosecond)
	return nil
}

// applyFlags lets --queue replace the file's queues, and --slots amend them. A
// queue keeps its limits, which are not this worker's alone.
func (s *Scheduling) applyFlags() error {
	limits := map[string]*cli.Limits{}
	for _, entry := range s.Queues {
		limits[entry.Name] = entry.Limits
	}
	if len(s.QueueFlags) > 0 {
		s.Queues = nil
	}
	for _, flag := range s.QueueFlags {
		name, weight, err := cutNumber(flag)
		if err != nil {
			return fmt.Errorf("--queue takes NAME or NAME=WEIGHT, not %q", flag)
		}
		s.Queues = append(s.Queues, queueEntry{Name: name, Weight: weight, Limits: limits[name]})
	}
	for _, flag := range s.SlotFlags {
		name, slots, err := cutNumber(flag)
		if err != nil || slots == nil {
			return fmt.Errorf("--slots takes NAME=N, not %q", flag)
		}
		i := slices.IndexFunc(s.Queues, func(q queueEntry) bool { return q.Name == name })
		if i < 0 {
			return fmt.Errorf("--slots names %q, which no --queue does", name)
		}
		s.Queues[i].Slots = slots
	}
	return nil
}

// cutNumber splits at the last "=", so that a name may hold one.
func cutNumber(flag string) (name string, number *int, err error) {
	before, after, ok := strings.CutLast(flag, "=")
	if !ok {
		return flag, nil, nil
	}
	n, err := strconv.Atoi(after)
	return before, &n, err
}
