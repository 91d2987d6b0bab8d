package store

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var luaFiles embed.FS

// script is one file of lua/, as the function main, between the parts that it builds
// on and the steps that run it. The steps are no functions, since Redis makes every
// function anew on every call.
type script struct {
	// keys is how many of the queue's keys it declares.
	keys int
	// text returns its source and the hash of that, boxed since every call sends it.
	text func() (source string, sha any)
}

var (
	readParts  = []string{"shared/prelude"}
	writeParts = []string{
		"shared/prelude", "shared/write", "shared/wakes", "shared/hooks", "shared/cache", "shared/life", "shared/outbox",
		"shared/announce", "features/*",
	}
)

// readScript loads a script for Queue.read, after any more parts that it needs.
func readScript(name string, more ...string) *script {
	return loadScript(name, len(keyNames), slices.Concat(readParts, more), "read")
}

// writeScript loads a script for Queue.write.
func writeScript(name string, more ...string) *script {
	return loadScript(name, len(keyNames), slices.Concat(writeParts, more), "guard", "receipt", "save", "answer")
}

// leaseScript loads a script for a Lease.
func leaseScript(name string) *script {
	return loadScript(name, len(keyNames), slices.Concat(writeParts, []string{"shared/lease"}), "guard", "leased", "save", "answer")
}

// loadScript joins the named file with its parts and the steps in lua/run, and gives
// it the first keys of keyNames.
func loadScript(name string, keys int, parts []string, steps ...string) *script {
	return &script{keys: keys, text: sync.OnceValues(func() (string, any) {
		var b strings.Builder
		fmt.Fprintf(&b, "local FORMAT = '%s'\nlocal K = {", format)
		for i, key := range keyNames[:keys] {
			fmt.Fprintf(&b, " %s = KEYS[%d],", key, i+1)
		}
		b.WriteString(" }\n")
		for _, part := range parts {
			b.WriteString(luaSource(part))
		}
		fmt.Fprintf(&b, "local main = function()\n%s\nend\n", luaSource(name))
		for _, step := range steps {
			b.WriteString(luaSource("run/" + step))
		}
		source := prune(b.String())
		return source, redis.NewScript(source).Hash()
	})}
}

// prune drops comment lines, and the top-level functions that nothing after them
// names. Making them would cost a short script more than its commands do.
func prune(source string) string {
	var pieces []string // a top-level function, or one line
	inFunction := false
	for line := range strings.Lines(source) {
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "--"):
		case inFunction:
			pieces[len(pieces)-1] += line
			inFunction = line != "end\n"
		default:
			pieces = append(pieces, line)
			inFunction = strings.HasPrefix(line, "local function ") && !strings.HasSuffix(line, " end\n")
		}
	}
	named := map[string]bool{}
	for i, piece := range slices.Backward(pieces) {
		words := strings.FieldsFunc(piece, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if strings.HasPrefix(piece, "local function ") && !named[words[2]] {
			pieces[i] = ""
			continue
		}
		for _, word := range words {
			named[word] = true
		}
	}
	return strings.Join(pieces, "")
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
