package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/tick"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// Crons is the schedules that the worker declares.
type Crons struct {
	CronFlags   []string    `toml:"-" name:"cron" sep:"none" placeholder:"KIND=SCHEDULE" help:"Enqueue this kind, with the payload {}, on a crontab schedule in UTC; repeat for more."`
	CronEntries []cronEntry `toml:"cron" kong:"-"`
}

// cronEntry is a [[cron]] table.
type cronEntry struct {
	Name       string `toml:"name"`
	Kind       string `toml:"kind"`
	Schedule   string `toml:"schedule"`
	Zone       string `toml:"zone"`
	Queue      string `toml:"queue"`
	Payload    string `toml:"payload"`
	CatchUp    *int   `toml:"catch_up"`
	SkipIfLive bool   `toml:"skip_if_live"`
	cli.Policy
}

func (c *Crons) configure(p *plan) error {
	for _, flag := range c.CronFlags {
		kind, schedule, ok := strings.Cut(flag, "=")
		if !ok {
			return errors.New("--cron takes KIND=SCHEDULE")
		}
		c.CronEntries = slices.DeleteFunc(c.CronEntries, func(e cronEntry) bool { return cmp.Or(e.Name, e.Kind) == kind })
		c.CronEntries = append(c.CronEntries, cronEntry{Kind: kind, Schedule: schedule})
	}
	for _, entry := range c.CronEntries {
		cron, err := entry.cron()
		if err != nil {
			return fmt.Errorf("the cron schedule %q: %w", cmp.Or(entry.Name, entry.Kind), err)
		}
		p.steps = append(p.steps, func(_ context.Context, p *process) error {
			p.worker.Schedule(cron)
			return nil
		})
	}
	return nil
}

func (e *cronEntry) cron() (worker.Cron, error) {
	options, err := e.Options()
	if err != nil {
		return worker.Cron{}, err
	}
	kind := queue.NewKind[json.RawMessage](e.Kind, append(options, queue.In(cmp.Or(e.Queue, queue.DefaultQueue)))...)
	cron := worker.Cron{
		Name: e.Name, Schedule: e.Schedule, Zone: e.Zone, SkipIfLive: e.SkipIfLive,
		Task: kind.Task(json.RawMessage(cmp.Or(e.Payload, "{}"))),
	}
	if e.CatchUp != nil {
		if *e.CatchUp < 0 {
			return cron, errors.New("catch_up is negative")
		}
		cron.CatchUp = cmp.Or(*e.CatchUp, worker.NoCatchUp)
	}
	_, err = tick.Parse(e.Schedule, e.Zone)
	return cron, cmp.Or(cron.Task.Err(), err)
}
