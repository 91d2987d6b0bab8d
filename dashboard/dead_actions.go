package dashboard

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/queue"
)

func (s *server) replay(ctx context.Context, c *change) (string, error) {
	rate, err := whole(c.form, "rate")
	if err != nil {
		return "", err
	}
	canary, err := whole(c.form, "canary")
	if err != nil {
		return "", err
	}
	return s.changeDead(c, "Replayed", func(f queue.Filter, o dlq.Options) (dlq.Result, error) {
		return s.dead.Replay(ctx, f, dlq.ReplayOptions{Options: o, Rate: float64(rate), Canary: canary})
	})
}

func (s *server) purge(ctx context.Context, c *change) (string, error) {
	return s.changeDead(c, "Purged", func(f queue.Filter, o dlq.Options) (dlq.Result, error) {
		return s.dead.Purge(ctx, f, o)
	})
}

func (s *server) edit(ctx context.Context, c *change) (message string, err error) {
	e := dlq.Edit{Restore: c.form.Has("restore"), NewKey: c.form.Has("new-key")}
	if c.form.Has("payload") {
		e.Payload, err = compactJSON("the payload", c.form.Get("payload"))
	} else if c.form.Has("patch") {
		e.Patch, err = compactJSON("the patch", c.form.Get("patch"))
	}
	if err != nil {
		return "", err
	}
	if err := e.Validate(); err != nil {
		return "", badInput("%w", err)
	}
	return s.changeDead(c, "Edited", func(f queue.Filter, o dlq.Options) (dlq.Result, error) {
		return s.dead.Edit(ctx, f, e, o)
	})
}

// compactJSON takes out the indentation and line ends that an editor adds.
func compactJSON(what, text string) (json.RawMessage, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, badInput("%s is not JSON: %w", what, err)
	}
	return compact.Bytes(), nil
}

// changeDead applies one operation to the target of c, and says what came of it.
func (s *server) changeDead(c *change, did string, apply func(queue.Filter, dlq.Options) (dlq.Result, error)) (string, error) {
	filters, err := parseTarget(c.target, s.queue.Now())
	if err != nil {
		return "", err
	}
	var done int
	var skipped strings.Builder
	for i := 0; i < len(filters) && err == nil; i++ {
		var result dlq.Result
		result, err = apply(filters[i], dlq.Options{
			Confirm:  c.admit,
			Progress: func(n int) { c.done.Store(int64(done + n)) },
		})
		done += result.Done
		for _, skip := range result.Skips {
			fmt.Fprintf(&skipped, " Skipped %s: %s.", number(skip.Count), skip.Why)
		}
	}
	return fmt.Sprintf("%s %s.%s", did, count(done, "task"), &skipped), err
}

func (s *server) export(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		http.Error(w, sentence(err), http.StatusBadRequest)
		return
	}
	filters, err := parseTarget(r.Form, s.queue.Now())
	openStream(w, "application/x-ndjson")
	w.Header().Set("Content-Disposition", "attachment; filename=dead-tasks.jsonl")
	out := &watchedWriter{Writer: w}
	for i := 0; i < len(filters) && err == nil; i++ {
		_, err = s.dead.Export(r.Context(), filters[i], out)
	}
	switch {
	case err == nil:
	case out.used:
		s.log.Warn("dashboard export failed", zap.Error(err))
		// A broken connection is the only way left to say that the file is not whole.
		panic(http.ErrAbortHandler)
	default:
		w.Header().Del("Content-Disposition")
		http.Error(w, sentence(err), statusOf(err))
	}
}

type watchedWriter struct {
	io.Writer
	used bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.used = true
	return w.Writer.Write(p)
}
