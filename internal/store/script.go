package store

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var luaFiles embed.FS

// script is one file of lua/, joined with what it builds on.
type script struct {
	source string
	sha    any // boxed once, since every call sends it
}

var (
	readParts  = []string{"shared/prelude"}
	writeParts = []string{
		"shared/prelude", "shared/write", "shared/hooks", "shared/cache", "shared/life", "shared/outbox", "shared/announce", "features/*",
	}
)

// readScript loads a script for Queue.read, after any more parts that it needs.
func readScript(name string, more ...string) *script {
	return loadScript(name, "reading", slices.Concat(readParts, more))
}

// writeScript loads a script for Queue.write.
func writeScript(name string, more ...string) *script {
	return loadScript(name, "receipted", slices.Concat(writeParts, more))
}

// leaseScript loads a script for a Lease.
func leaseScript(name string) *script {
	return loadScript(name, "writing", slices.Concat(writeParts, []string{"shared/lease"}))
}

// loadScript makes the named file the body of a function that runner calls.
func loadScript(name, runner string, parts []string) *script {
	var b strings.Builder
	fmt.Fprintf(&b, "local FORMAT = '%s'\nlocal K = {", format)
	for i, key := range keyNames {
		fmt.Fprintf(&b, " %s = KEYS[%d],", key, i+1)
	}
	b.WriteString(" }\n")
	for _, part := range parts {
		b.WriteString(luaSource(part))
	}
	fmt.Fprintf(&b, "return %s(function()\n%s\nend)\n", runner, luaSource(name))
	return &script{source: b.String(), sha: redis.NewScript(b.String()).Hash()}
}

// luaSource joins the embedded files that match, in the order of their names.
func luaSource(pattern string) string {
	paths, _ := fs.Glob(luaFiles, "lua/"+pattern+".lua")
	if len(paths) == 0 {
		panic("store: no script " + pattern)
	}
	var b strings.Builder
	for _, path := range paths {
		source, _ := luaFiles.ReadFile(path)
		b.Write(source)
	}
	return b.String()
}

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
