// Package spec holds what options say about a task, and checks where each option
// may be used. Package queue defines the options; worker and flow read them too.
package spec

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reboundq/rebound/internal/store"
)

// MaxName is the length of the longest name or id, in bytes.
const MaxName = 256

// Spec is all that a new task has but its payload. Tasks share one until an
// option changes it, so it is copied before any change.
type Spec struct {
	store.Record
	Queue string
	// Delay and At are in milliseconds; at most one is set.
	Delay, At int64
	// Err is the first thing wrong with it.
	Err error
}

// Scope is a set of places where options are given.
type Scope uint8

// The places.
const (
	Task Scope = 1 << iota
	Kind
	Defaults
	Connection
)

func (s Scope) String() string {
	return map[Scope]string{Task: "a task", Kind: "a kind", Defaults: "a worker's defaults", Connection: "a connection"}[s]
}

// Option is the inside of a queue.Option.
type Option struct {
	Name  string
	Scope Scope
	Set   func(*Spec) error
}

// Check refuses an option that has no meaning in the given place.
func (o Option) Check(place Scope) error {
	switch {
	case o.Name == "":
		return fmt.Errorf("an empty queue.Option was given for %s", place)
	case o.Scope&place == 0:
		return fmt.Errorf("queue.%s has no meaning for %s", o.Name, place)
	}
	return nil
}

// Apply sets an option given in the given place, or else Err.
func (s *Spec) Apply(place Scope, o Option) {
	if s.Err != nil {
		return
	}
	if s.Err = o.Check(place); s.Err != nil {
		return
	}
	if err := o.Set(s); err != nil {
		s.Err = fmt.Errorf("queue.%s: %w", o.Name, err)
	}
}

// Check returns what is wrong with a task that has all its options.
func (s *Spec) Check() error {
	if s.Err == nil && s.Ordered && s.Key == "" {
		return errors.New("an ordered task needs a key, among whose tasks it takes its turn")
	}
	return s.Err
}

// Encode makes one new task, and returns its id and stored form.
func (s *Spec) Encode(st *store.Store, payload string) (string, store.Encoded) {
	record := s.Record
	record.Ref = st.NewRef(record.Marked())
	record.SetPayload(payload)
	if record.ReadyAt = s.At; s.Delay > 0 {
		record.ReadyAt = record.EnqueuedAt() + s.Delay
	}
	encoded := record.Encode()
	encoded.Delay, encoded.At = s.Delay, s.At
	return record.ID(), encoded
}

// CheckName refuses a name or id that could not be stored, typed or shown.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("the %s is empty", what)
	case len(name) > MaxName:
		return fmt.Errorf("the %s is %d bytes long, and the limit is %d", what, len(name), MaxName)
	case !utf8.ValidString(name):
		return fmt.Errorf("the %s %q is not valid UTF-8", what, name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the %s %q has a control character", what, name)
	}
	return nil
}
