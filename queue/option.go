package queue

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"time"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/sealed"
	"github.com/reboundq/rebound/internal/spec"
	"github.com/reboundq/rebound/internal/store"
	"github.com/reboundq/rebound/retry"
)

// Defaults and limits of a task.
const (
	DefaultQueue      = "default"
	DefaultMaxRetries = 10
	DefaultTimeout    = 30 * time.Minute

	// MaxPayload is the size of the largest payload, in bytes.
	MaxPayload = store.MaxPayload
	// MaxName is the length of the longest name or id, in bytes.
	MaxName = spec.MaxName
	// MaxHeaders is the most bytes that a task's header names and values may
	// come to.
	MaxHeaders = 4 << 10
)

type sealedOption = sealed.Box[spec.Option]

// Option is a setting for a task, a kind, a worker's defaults or a connection.
// Using one where it has no meaning is an error.
//
// A task takes each setting from the first that has it: the task, the producer's
// kind, the handler's kind, the worker's defaults, the built-in default.
type Option struct {
	sealedOption
	connect func(*connection) error
}

func option(name string, scope spec.Scope, set func(*spec.Spec) error) Option {
	return Option{sealedOption: sealed.Seal(spec.Option{Name: name, Scope: scope, Set: set})}
}

// In puts a task, or the tasks of a kind, in the named queue in place of
// [DefaultQueue].
func In(name string) Option {
	return option("In", spec.Task|spec.Kind, func(s *spec.Spec) error {
		s.Queue = name
		return spec.CheckName("queue name", name)
	})
}

// ID gives a task an id of the caller's choice. While a task with that id is live
// or dead in the same queue, another is refused with [ErrDuplicate].
func ID(id string) Option {
	return option("ID", spec.Task, func(s *spec.Spec) error {
		s.GivenID = id
		return spec.CheckName("id", id)
	})
}

// Delay starts a task, or each task of a kind, no sooner than d after its
// enqueue, by Redis's clock. It replaces an earlier [At].
func Delay(d time.Duration) Option {
	return option("Delay", spec.Task|spec.Kind, func(s *spec.Spec) error {
		s.Delay, s.At = max(store.Millis(d), 0), 0
		return nil
	})
}

// At starts a task no sooner than t, by Redis's clock. A time in the past means
// now. It replaces an earlier [Delay].
func At(t time.Time) Option {
	return option("At", spec.Task, func(s *spec.Spec) error {
		const lastYear = 5000 // keeps milliseconds within the digits that Lua prints
		if t.Year() > lastYear {
			return fmt.Errorf("%s is after the year %d", t.Format(time.RFC3339), lastYear)
		}
		s.Delay, s.At = 0, 0
		if t.Unix() > 0 {
			s.At = t.Add(time.Millisecond - 1).UnixMilli()
		}
		return nil
	})
}

// MaxRetries allows n tries after the first, in place of [DefaultMaxRetries].
// With 0, the first failure is final.
func MaxRetries(n int) Option {
	return option("MaxRetries", spec.Task|spec.Kind|spec.Defaults, func(s *spec.Spec) error {
		if n < 0 {
			return fmt.Errorf("%d is negative", n)
		}
		s.Tries = min(n, math.MaxInt32-1) + 1
		return nil
	})
}

// Retry sets the backoff between tries. Its zero fields inherit.
func Retry(policy retry.Policy) Option {
	return option("Retry", spec.Task|spec.Kind|spec.Defaults, func(s *spec.Spec) error {
		s.Policy = policy.Or(s.Policy)
		return policy.Validate()
	})
}

// Timeout cancels a handler's context after d, in place of [DefaultTimeout].
func Timeout(d time.Duration) Option {
	return option("Timeout", spec.Task|spec.Kind|spec.Defaults, func(s *spec.Spec) error {
		if d <= 0 {
			return fmt.Errorf("%s is not positive", d)
		}
		s.Timeout = d
		return nil
	})
}

// Header sends text beside the payload of a task, or of each task of a kind, for
// middleware to read: a trace context, say.
func Header(name, value string) Option {
	return option("Header", spec.Task|spec.Kind, func(s *spec.Spec) error {
		headers := make(map[string]string, len(s.Headers)+1)
		maps.Copy(headers, s.Headers)
		headers[name] = value
		s.Headers = headers
		size := 0
		for name, value := range headers {
			size += len(name) + len(value)
		}
		if size > MaxHeaders {
			return fmt.Errorf("the headers come to %d bytes, and the limit is %d", size, MaxHeaders)
		}
		if !utf8.ValidString(value) {
			return errors.New("the value is not valid UTF-8")
		}
		return spec.CheckName("header name", name)
	})
}
