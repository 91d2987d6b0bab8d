package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/handler"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

// Handlers says what runs each kind of task.
type Handlers struct {
	HTTPFlags []string       `toml:"-" name:"http" sep:"none" placeholder:"KIND=URL" help:"POST each task of this kind to the URL; repeat for more."`
	ExecFlags []string       `toml:"-" name:"exec" sep:"none" placeholder:"KIND=COMMAND" help:"Run the command with sh -c, the payload on its standard input; repeat for more."`
	Entries   []handlerEntry `toml:"handler" kong:"-"`
}

// handlerEntry is a [[handler]] table.
type handlerEntry struct {
	Kind    string            `toml:"kind"`
	HTTP    string            `toml:"http"`
	Headers map[string]string `toml:"headers"`
	Exec    string            `toml:"exec"`
	cli.Policy
}

func (h *Handlers) configure(p *plan) error {
	if err := h.applyFlags(); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, entry := range h.Entries {
		if entry.Kind == "" {
			return errors.New("a [[handler]] table has no kind")
		}
		if seen[entry.Kind] {
			return fmt.Errorf("kind %q has two handlers", entry.Kind)
		}
		seen[entry.Kind] = true
		if err := entry.configure(p); err != nil {
			return fmt.Errorf("handler for %q: %w", entry.Kind, err)
		}
	}
	return nil
}

// applyFlags lets a flag replace the file's handler for its kind.
func (h *Handlers) applyFlags() error {
	var given []handlerEntry
	for _, flag := range h.HTTPFlags {
		kind, url, ok := cutKind(flag)
		if !ok {
			return errors.New("--http takes KIND=URL")
		}
		given = append(given, handlerEntry{Kind: kind, HTTP: url})
	}
	for _, flag := range h.ExecFlags {
		kind, command, ok := cutKind(flag)
		if !ok {
			return errors.New("--exec takes KIND=COMMAND")
		}
		given = append(given, handlerEntry{Kind: kind, Exec: command})
	}
	for _, flag := range given {
		h.Entries = slices.DeleteFunc(h.Entries, func(e handlerEntry) bool { return e.Kind == flag.Kind })
	}
	h.Entries = append(h.Entries, given...)
	return nil
}

// cutKind splits KIND=TARGET. A URL that was given without a kind may hold "=" too,
// and its start must not be logged as a kind.
func cutKind(flag string) (kind, target string, ok bool) {
	kind, target, _ = strings.Cut(flag, "=")
	return kind, target, kind != "" && target != "" && !strings.Contains(kind, "?") && !strings.Contains(kind, "://")
}

func (e *handlerEntry) configure(p *plan) error {
	run, err := e.handler()
	if err != nil {
		return err
	}
	options, err := e.Options()
	if err != nil {
		return err
	}
	kind := queue.NewKind[[]byte](e.Kind, options...)
	if err := kind.Task(nil).Err(); err != nil {
		return err
	}
	handlerOptions := p.handlerOptions
	handlerOptions[e.Kind] = nil
	p.steps = append(p.steps, func(_ context.Context, p *process) error {
		worker.Handle(p.worker, kind, run.Run, handlerOptions[e.Kind]...)
		return nil
	})
	return nil
}

func (e *handlerEntry) handler() (handler.Func, error) {
	switch {
	case (e.HTTP == "") == (e.Exec == ""):
		return nil, errors.New("give either http or exec")
	case e.HTTP != "":
		return handler.HTTP(e.HTTP, e.Headers)
	case len(e.Headers) > 0:
		return nil, errors.New("headers go only with http")
	default:
		return handler.Exec(e.Exec)
	}
}
