package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/queue"
)

const (
	deadTasks = 1_000_000
	firstPage = 50
)

var _ = register(
	onTheDead("dlq-list", "first page of a list", milliseconds, 50, listFirstPage),
	onTheDead("dlq-summary", "summary", seconds, 3, summarize),
	onTheDead("dlq-replay", "replay by error text and payload field", tasksPerSecond, 100_000, replayFiltered),
	onTheDead("dlq-export", "export", tasksPerSecond, 100_000, exportAll),
	onTheDead("dlq-memory", "peak memory of `dlq summary`, `list`, `export` and `replay`", megabytes, 100, weighCommands),
)

// onTheDead makes a scenario that starts with a queue full of dead tasks.
func onTheDead(name, title string, u unit, must float64, run func(*trial, *dlq.Client) error) *scenario {
	return &scenario{
		name: name, group: "dlq", title: "a million dead: " + title, unit: u,
		tasks:  sizes{rebound: deadTasks},
		target: target{must: must, longestCall: 10 * time.Millisecond},
		run: func(t *trial) error {
			if err := t.fillDead(); err != nil {
				return err
			}
			return run(t, dlq.New(t.rebound().Client))
		},
	}
}

// timedCount times f, which must get to the given number of tasks.
func (t *trial) timedCount(want int, f func() (int, error)) error {
	return t.timed(func() error {
		got, err := f()
		if err == nil && got != want {
			return fmt.Errorf("it got to %d tasks, want %d", got, want)
		}
		return err
	})
}

func listFirstPage(t *trial, dead *dlq.Client) error {
	err := t.timedCount(min(firstPage, t.n), func() (int, error) {
		page, err := dead.TaskPage(t.ctx, queue.Filter{}, "", firstPage)
		return len(page.Tasks), err
	})
	t.value = t.elapsed.Seconds() * 1000
	return err
}

func summarize(t *trial, dead *dlq.Client) error {
	err := t.timedCount(t.n, func() (n int, err error) {
		groups, err := dead.Summary(t.ctx, queue.Filter{})
		for _, g := range groups {
			n += g.Count
		}
		return n, err
	})
	t.value = t.elapsed.Seconds()
	return err
}

// replayFiltered uses a filter that has to read all of each task, and takes them all.
func replayFiltered(t *trial, dead *dlq.Client) error {
	f := queue.Filter{Errors: []string{errFatal.Error()}, Where: []string{"to=" + t.setup.payload(0).To}}
	err := t.timedCount(t.n, func() (int, error) {
		result, err := dead.Replay(t.ctx, f, dlq.ReplayOptions{})
		return result.Done, err
	})
	if err != nil {
		return err
	}
	return t.verify()
}

func exportAll(t *trial, dead *dlq.Client) error {
	return t.timedCount(t.n, func() (int, error) { return dead.Export(t.ctx, queue.Filter{}, io.Discard) })
}

func weighCommands(t *trial, _ *dlq.Client) error {
	if _, err := buildCommands(); err != nil {
		return err
	}
	var peak float64
	err := t.timed(func() error {
		for _, args := range [][]string{{"summary"}, {"list", "--json"}, {"export"}, {"replay", "--kind", kindName}} {
			c, err := t.command("dlq", args...)
			if err != nil {
				return err
			}
			began := time.Now()
			used, err := t.runWeighed(c)
			if err != nil {
				return c.explain(err)
			}
			peak, t.note = max(peak, used), t.note+fmt.Sprintf("%s %.1f s. ", args[0], time.Since(began).Seconds())
			t.chargeFor(c.Cmd)
		}
		return nil
	})
	t.value = peak
	return errors.Join(err, t.expectHeld(counts{live: t.n}))
}

// runWeighed runs a command and returns its peak memory, as last seen while it ran.
func (t *trial) runWeighed(c *command) (peak float64, err error) {
	if err := c.Start(); err != nil {
		return 0, err
	}
	stop := t.background(func(ctx context.Context) error {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			used, _ := peakMegabytes(c.Process.Pid) // it fails once the process has ended
			peak = max(peak, used)
		}
		return nil
	})
	if err = errors.Join(c.Wait(), stop()); err == nil && peak == 0 {
		err = errors.New("its memory could not be read, which needs Linux")
	}
	return peak, err
}
