package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/queue"
)

const (
	progressInterval = 250 * time.Millisecond
	// maxForm holds the largest payload with every byte percent-encoded.
	maxForm = 3*queue.MaxPayload + 1<<20
)

// change is one request to change something. Its address says what to change, and
// its form how.
type change struct {
	target, form url.Values
	// done and total are its progress, in tasks.
	done, total atomic.Int64
}

// admit is told how many tasks the change would take, before it takes any. It refuses
// more than the form's count, which is the number that the operator agreed to.
func (c *change) admit(tasks int) error {
	total := c.total.Add(int64(tasks))
	agreed, err := whole(c.form, "count")
	if err == nil && c.form.Has("count") && total > int64(agreed) {
		return failure{http.StatusConflict, outgrown{agreed, total}}
	}
	return err
}

// outgrown is the error of a change that would take more tasks than were agreed to.
type outgrown struct {
	agreed int
	now    int64
}

func (o outgrown) Error() string {
	return fmt.Sprintf("%s match now, not %s. Nothing was changed: confirm again to take them all", count(o.now, "task"), number(o.agreed))
}

// report is one line of the answer to a change. The last has a Message that says
// what was done, an Error, or both.
type report struct {
	Done    int64  `json:"done"`
	Total   int64  `json:"total"`
	Message string `json:"message,omitzero"`
	Error   string `json:"error,omitzero"`
	// Outgrown is set if the change was refused because Total is over its count.
	Outgrown bool `json:"outgrown,omitzero"`
}

// action returns the route of a change. It lasts as long as its request and streams
// its progress, so the browser can stop it and no job outlives the handler.
func (s *server) action(apply func(context.Context, *change) (message string, err error)) route {
	return route{http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if err := r.ParseForm(); err != nil {
			http.Error(w, "The form cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		c := &change{target: r.URL.Query(), form: r.PostForm}
		var message string
		var err error
		finished := make(chan struct{})
		go func() {
			defer close(finished)
			if message, err = apply(r.Context(), c); err != nil && c.done.Load() == 0 {
				message = ""
			}
		}()

		stream := openStream(w, "application/x-ndjson")
		lines, streaming := json.NewEncoder(w), false
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			// A write fails only when the browser has gone, which ends the context.
			select {
			case <-ticker.C:
				streaming = true
				_ = lines.Encode(report{Done: c.done.Load(), Total: c.total.Load()})
				_ = stream.Flush()
			case <-finished:
				s.logChange(r, message, err)
				last := report{Done: c.done.Load(), Total: c.total.Load(), Message: message}
				if err != nil {
					last.Error = sentence(err)
					last.Outgrown = errors.As(err, new(outgrown))
				}
				if !streaming {
					w.WriteHeader(statusOf(err))
				}
				_ = lines.Encode(last)
				return
			}
		}
	}}
}

// openStream readies an answer that may outlast the server's timeouts.
func openStream(w http.ResponseWriter, contentType string) *http.ResponseController {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Accel-Buffering", "no")
	stream := http.NewResponseController(w)
	_ = stream.SetWriteDeadline(time.Time{}) // a wrapped writer may keep its deadline
	return stream
}

func (s *server) logChange(r *http.Request, message string, err error) {
	fields := []zap.Field{zap.String("action", path.Base(r.URL.Path)), zap.String("from", r.RemoteAddr), zap.String("result", message)}
	if err != nil {
		s.log.Warn("dashboard change failed", append(fields, zap.Error(err))...)
		return
	}
	s.log.Info("dashboard change", fields...)
}

// whole reads a field that holds a whole number. A blank one is 0.
func whole(values url.Values, field string) (int, error) {
	text := strings.TrimSpace(values.Get(field))
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, badInput("%s: %q is not a whole number from 0 to 2 billion", field, text)
	}
	return int(n), nil
}
