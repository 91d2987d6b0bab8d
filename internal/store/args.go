package store

import (
	"fmt"
	"strconv"
)

// args are a script's arguments: named lists of values that go-redis can write.
type args []any

// add appends a list. An empty one is left out, so scripts can test for a name.
func (a args) add(name string, values ...any) args {
	if len(values) == 0 {
		return a
	}
	return append(append(a, name, len(values)), values...)
}

// texts appends a list of strings, which must not change until the call ends.
func (a args) texts(name string, values []string) args {
	if len(values) == 0 {
		return a
	}
	a = append(a, name, len(values))
	for i := range values {
		a = append(a, &values[i])
	}
	return a
}

// flag appends a name that is there only when set.
func (a args) flag(name string, set bool) args {
	if set {
		return a.add(name, 1)
	}
	return a
}

// bytes is the size of the text among the arguments.
func (a args) bytes() (n int) {
	for _, value := range a {
		switch value := value.(type) {
		case *string:
			n += len(*value)
		case string:
			n += len(value)
		case []byte:
			n += len(value)
		}
	}
	return n
}

// reply is a script's answer, as shared/prelude.lua lays it out.
type reply struct {
	items []string
	notes []string
	now   int64
}

func parseReply(flat []string) (reply, error) {
	if end := len(flat) - 2; end >= 0 {
		notes, err := strconv.Atoi(flat[end])
		if err == nil && notes >= 0 && notes <= end {
			return reply{items: flat[:end-notes], notes: flat[end-notes : end], now: integer(flat[end+1])}, nil
		}
	}
	return reply{}, fmt.Errorf("unexpected reply of %d values from a script", len(flat))
}

// note returns the first note with the given name.
func (r reply) note(name string) (string, bool) {
	for i := 0; i < len(r.notes); i += 2 {
		if r.notes[i] == name {
			return r.notes[i+1], true
		}
	}
	return "", false
}

// all returns every note with the given name.
func (r reply) all(name string) []string {
	var values []string
	for i := 0; i < len(r.notes); i += 2 {
		if r.notes[i] == name {
			values = append(values, r.notes[i+1])
		}
	}
	return values
}

func (r reply) has(name string) bool {
	_, ok := r.note(name)
	return ok
}

func (r reply) text(name string) string {
	value, _ := r.note(name)
	return value
}

// number returns a note as a number, or 0 without it.
func (r reply) number(name string) int64 { return integer(r.text(name)) }

// least returns the lowest of the notes with the given name, or 0 without any.
func (r reply) least(name string) (least int64) {
	for i, note := range r.all(name) {
		if n := integer(note); i == 0 || n < least {
			least = n
		}
	}
	return least
}

// integer reads a number that a script wrote. A missing one is 0.
func integer(text string) int64 {
	if text == "" {
		return 0
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
