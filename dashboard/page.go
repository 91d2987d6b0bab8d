package dashboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/internal/escape"
	"github.com/reboundq/rebound/queue"
)

const (
	// pageBudget is how long a page waits for a [part] before it goes out without it.
	pageBudget = 60 * time.Millisecond
	// redisPatience is how long a page waits for a sign of Redis.
	redisPatience = 5 * time.Second
	// pageSize is how many rows a list shows at a time.
	pageSize = 50
)

// request is one request for a page, and what every page shows.
type request struct {
	ctx   context.Context
	Query url.Values
	// budget is closed when slow parts are out of time. It is nil when the browser
	// has come back for them.
	budget <-chan struct{}

	// Name is that of the page, and Page what its template shows.
	Name string
	Page any
	// Section is the page that the navigation marks, at first Name.
	Section string
	// Live pages refresh themselves, and Pending ones once.
	Live, Pending bool
	ReadOnly      bool
	Now           time.Time
	Queues        []queue.Stats
}

// Total adds up all queues.
func (r *request) Total() queue.Stats { return addUp(r.Queues) }

// page returns the route of the named view, which shows what build returns.
func (s *server) page(name string, build func(*request) (any, error)) route {
	return route{http.MethodGet, func(w http.ResponseWriter, incoming *http.Request) {
		ctx, cancel := context.WithCancel(incoming.Context())
		defer cancel()
		r := &request{ctx: ctx, Query: incoming.URL.Query(), Name: name, Section: name, ReadOnly: s.readOnly}
		if !r.Query.Has("wait") {
			budget, cancel := context.WithTimeout(ctx, pageBudget)
			defer cancel()
			r.budget = budget.Done()
		}
		r.Query.Del("wait")

		err := s.readQueues(r)
		if err == nil {
			r.Page, err = build(r)
		}
		view, status := name, statusOf(err)
		if err != nil {
			view, r.Page, r.Live = "error", failure{status, err}, status == http.StatusServiceUnavailable
		}
		s.render(w, view, status, r)
	}}
}

func (s *server) readQueues(r *request) (err error) {
	ctx, cancel := context.WithTimeout(r.ctx, redisPatience)
	defer cancel()
	r.Queues, err = s.queue.Stats(ctx)
	r.Now = s.queue.Now()
	return err
}

func (s *server) render(w http.ResponseWriter, view string, status int, r *request) {
	var html bytes.Buffer
	if err := s.views[view].Execute(&html, r); err != nil {
		s.log.Error("cannot render a dashboard page", zap.String("page", view), zap.Error(err))
		http.Error(w, "The page could not be drawn.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// The templates see to markup. This shows the characters that would be invisible
	// or reorder the text around them, wherever on the page they are.
	_, _ = w.Write(escape.Append(make([]byte, 0, html.Len()), html.Bytes(), "\n\t")) // the browser has gone
}

// part is a piece of a page whose cost grows with what is stored. If it is Pending,
// the page shows a placeholder and the browser asks again, with no time limit.
type part[T any] struct {
	Value   T
	Err     error
	Pending bool
}

// Ready reports whether there is a Value.
func (p part[T]) Ready() bool { return !p.Pending && p.Err == nil }

// begin starts to read a part, and returns the function that waits for it.
func begin[T any](r *request, read func(context.Context) (T, error)) func() part[T] {
	done := make(chan part[T], 1)
	go func() {
		value, err := read(r.ctx)
		done <- part[T]{Value: value, Err: err}
	}()
	return func() part[T] {
		select {
		case p := <-done:
			return p
		case <-r.budget:
			if len(done) > 0 {
				return <-done
			}
			return postpone[T](r)
		}
	}
}

func postpone[T any](r *request) part[T] {
	r.Pending = true
	return part[T]{Pending: true}
}

// failure is an error with the HTTP status that it calls for.
type failure struct {
	Status int
	Err    error
}

func (f failure) Error() string { return f.Err.Error() }
func (f failure) Unwrap() error { return f.Err }

var errNoPage = notFound("the dashboard has no such page")

func notFound(format string, args ...any) error {
	return failure{http.StatusNotFound, fmt.Errorf(format, args...)}
}

func badInput(format string, args ...any) error {
	return failure{http.StatusBadRequest, fmt.Errorf(format, args...)}
}

func statusOf(err error) int {
	if f, ok := errors.AsType[failure](err); ok {
		return f.Status
	}
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, queue.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, queue.ErrBadFilter), errors.Is(err, queue.ErrAmbiguous):
		return http.StatusBadRequest
	}
	return http.StatusServiceUnavailable
}
