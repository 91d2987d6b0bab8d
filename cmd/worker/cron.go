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
	cli.Keys
}

func (c *Crons) configure(p *plan) error {
	if err := c.applyFlags(); err != nil {
		return err
	}
	for _, entry := range c.CronEntries {
		cron, err := entry.cron(p)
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

// applyFlags lets a flag replace the times of the file's schedule with its name.
func (c *Crons) applyFlags() error {
	given := map[string]bool{}
	for _, flag := range c.CronFlags {
		name, schedule, ok := strings.Cut(flag, "=")
		if !ok {
			return errors.New("--cron takes KIND=SCHEDULE")
		}
		if given[name] {
			return fmt.Errorf("--cron names %q twice (use [[cron]] tables, each with a name)", name)
		}
		given[name] = true
		if i := slices.IndexFunc(c.CronEntries, func(e cronEntry) bool { return cmp.Or(e.Name, e.Kind) == name }); i >= 0 {
			c.CronEntries[i].Schedule = schedule
		} else {
			c.CronEntries = append(c.CronEntries, cronEntry{Kind: name, Schedule: schedule})
		}
	}
	return nil
}

// queue is where the ticks go. Those of a kind that the worker handles must not
// pile up, unasked, in a queue that it does not serve.
func (e *cronEntry) queue(p *plan) (string, error) {
	served := p.config.Queues
	_, handled := p.handlerOptions[e.Kind]
	switch {
	case e.Queue != "" || !handled || len(served) == 0,
		slices.ContainsFunc(served, func(q worker.Queue) bool { return q.Name == queue.DefaultQueue }):
		return cmp.Or(e.Queue, queue.DefaultQueue), nil
	case len(served) == 1:
		return served[0].Name, nil
	}
	return "", errors.New("it names no queue, and the worker serves several (give one in a [[cron]] table)")
}

func (e *cronEntry) cron(p *plan) (worker.Cron, error) {
	policy, policyErr := e.Policy.Options()
	keys, keysErr := e.Keys.Options()
	name, err := e.queue(p)
	if err = cmp.Or(err, policyErr, keysErr); err != nil {
		return worker.Cron{}, err
	}
	kind := queue.NewKind[json.RawMessage](e.Kind, append(policy, queue.In(name))...)
	cron := worker.Cron{
		Name: e.Name, Schedule: e.Schedule, Zone: e.Zone, SkipIfLive: e.SkipIfLive,
		Task: kind.Task(json.RawMessage(cmp.Or(e.Payload, "{}")), keys...),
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
