package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reboundq/rebound/internal/store"
)

// Severity is how much a [Finding] matters.
type Severity string

// The severities. A warning is a risk, and Broken is damage or certain loss.
const (
	OK      Severity = "ok"
	Warning Severity = "warning"
	Broken  Severity = "broken"
)

// Finding is one result of [Client.Doctor].
type Finding struct {
	Severity Severity `json:"severity"`
	// Queue is empty for a finding about a server.
	Queue   string `json:"queue,omitzero"`
	Message string `json:"message"`
}

// Doctor checks the servers' settings, and that every task is in exactly one
// state. It reads every task in short calls, and is safe on a busy queue.
func (c *Client) Doctor(ctx context.Context) ([]Finding, error) {
	servers, err := c.store.Servers(ctx)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, server := range servers {
		findings = append(findings, checkServer(server)...)
	}
	names, err := c.Queues(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		found, err := c.checkQueue(ctx, name)
		if errors.Is(err, ErrNewerFormat) {
			found = []Finding{{Broken, name, err.Error()}}
		} else if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

func checkServer(s store.Server) (findings []Finding) {
	say := func(severity Severity, format string, values ...any) {
		findings = append(findings, Finding{Severity: severity, Message: "Redis at " + s.Addr + " " + fmt.Sprintf(format, values...)})
	}
	if s.Silent {
		say(Warning, "does not answer (start it again, or remove it with CLUSTER FORGET)")
		return findings
	}
	if s.Hidden {
		say(Warning, "does not show its settings (see that it has persistence, and a maxmemory-policy that is not allkeys-*)")
		return findings
	}
	if err := s.Eviction(); err != nil {
		findings = append(findings, Finding{Severity: Broken, Message: err.Error()})
	}
	switch {
	case s.AppendOnly:
	case s.Snapshots:
		say(Warning, "has no append-only file, so a crash loses all since its last snapshot (set appendonly yes)")
	default:
		say(Warning, "has no persistence, so a restart loses every task (set appendonly yes)")
	}
	if used := float64(s.UsedMemory) / float64(s.MaxMemory); s.MaxMemory > 0 && used >= 0.8 {
		say(Warning, "uses %.0f%% of its maxmemory, and refuses new tasks when it is full", 100*used)
	}
	if len(findings) == 0 {
		say(OK, "(version %s) keeps its data and evicts no tasks", s.Version)
	}
	return findings
}

func (c *Client) checkQueue(ctx context.Context, name string) ([]Finding, error) {
	const problemsShown = 20
	q := c.store.Queue(name)
	problems, err := q.Audit(ctx)
	if err != nil {
		return nil, err
	}
	if more := len(problems) - problemsShown; more > 0 {
		problems = append(problems[:problemsShown], fmt.Sprintf("and %d more problems", more))
	}
	var findings []Finding
	for _, problem := range problems {
		findings = append(findings, Finding{Broken, name, problem})
	}
	stats, err := c.Stats(ctx, name)
	if err != nil {
		return nil, err
	}
	live := stats[0].Live()
	if len(problems) == 0 {
		findings = append(findings, Finding{OK, name, fmt.Sprintf("every task is in exactly one state (%d live, %d dead)", live, stats[0].Dead)})
	}
	stranded, err := q.Stranded(ctx)
	if err != nil {
		return nil, err
	}
	if stranded > 0 {
		findings = append(findings, Finding{Warning, name, fmt.Sprintf(
			"its outbox has undelivered messages (%d) that flows, replays or results wait for, and no worker serves it (start one)", stranded)})
	}
	workers, err := c.Workers(ctx, name)
	if live > 0 && !slices.ContainsFunc(workers, func(w WorkerInfo) bool { return !w.Lapsed }) {
		findings = append(findings, Finding{Warning, name, "it has live tasks, and no worker serves it"})
	}
	return findings, err
}
