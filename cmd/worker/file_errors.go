package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/reboundq/rebound/internal/cli"
)

var (
	// goType matches the decoder's message for a value of the wrong type, which speaks of Go's types.
	goType = regexp.MustCompile(`cannot decode TOML (.+?) into (?:struct field .* of type )?\*?(\S+)$`)
	// assignment matches a key and, unless it is quoted, an array or a table, its value.
	assignment = regexp.MustCompile(`(?:^|[{,])\s*([\w.-]+)\s*=\s*([^\s"'\[{,}#][^\s,}#]*)?`)
	quoted     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'`)
)

// typeNames are the file's words for the Go types of its settings.
var typeNames = map[string]string{
	"int": "int", "string": "string", "bool": "true or false", "float64": "a number",
	"[]string": "a list of strings", "map[string]string": "a table of strings",
	"cli.Duration": `a duration such as "30s"`, "cli.RateLimit": `a rate such as "100/s"`,
}

// explain names the line and the key, but does not quote the line, which may hold a secret.
func explain(path string, text []byte, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var all []error
		for _, key := range unknown.Errors {
			line, _ := key.Position()
			all = append(all, fmt.Errorf("%s, line %d: unknown key %q", path, line, strings.Join(key.Key(), ".")))
		}
		return errors.Join(all...)
	}
	var line int
	var key string
	problem := inPlainWords(err)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = bad.Position()
		if key = strings.Join(bad.Key(), "."); key == "" {
			key, problem = explainSyntax(text, bad)
		}
	} else if line, key = findBareValue(text, err); key != "" {
		problem += ", in quotes"
	}
	if line > 0 {
		path = fmt.Sprintf("%s, line %d", path, line)
	}
	if key != "" {
		path += ": " + key
	}
	return fmt.Errorf("%s: %s", path, problem)
}

func inPlainWords(err error) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	m := goType.FindStringSubmatch(message)
	if m == nil {
		return strings.Replace(message, "cannot store an array table in a struct", "expected one [table], not [[tables]]", 1)
	}
	other := "a table"
	if strings.HasPrefix(m[2], "[]") {
		other = "[[tables]]"
	}
	return fmt.Sprintf("expected %s, not this %s", cmp.Or(typeNames[m[2]], other), m[1])
}

// assignments returns the submatch indexes of [assignment] in a line, outside its strings.
func assignments(line []byte) [][]int {
	blanked := quoted.ReplaceAllFunc(line, func(s []byte) []byte { return bytes.Repeat([]byte(`"`), len(s)) })
	return assignment.FindAllSubmatchIndex(blanked, -1)
}

// explainSyntax finds the key of an unquoted value at which the parser stopped.
func explainSyntax(text []byte, bad *toml.DecodeError) (key, problem string) {
	row, column := bad.Position()
	line := bytes.Split(text, []byte("\n"))[row-1]
	if code, _, _ := bytes.Cut(quoted.ReplaceAll(line, nil), []byte("#")); bytes.ContainsRune(code, '\u00a0') {
		return "", "it has a no-break space, as text copied from a page may (use a plain space)"
	}
	for _, at := range assignments(line) {
		if at[4] < column && column <= at[5] {
			return string(line[at[2]:at[3]]), `the value is not valid; text, a duration or a rate needs quotes, as in "30s" or "100/s"`
		}
	}
	return "", inPlainWords(bad)
}

// findBareValue finds the number that a duration or a rate refused, for which the
// decoder gives no position. Its line ends the shortest start of the file that
// fails in the same way.
func findBareValue(text []byte, err error) (line int, key string) {
	failsAlike := func(text []byte) bool {
		again := decode(text, new(cli.Connection), new(command))
		return again != nil && again.Error() == err.Error()
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	i := sort.Search(len(lines), func(i int) bool { return failsAlike(bytes.Join(lines[:i+1], nil)) })
	if i == len(lines) {
		return 0, ""
	}
	// In an inline table, it is the first value that changes the error when it is changed.
	for _, at := range assignments(lines[i]) {
		if at[4] >= 0 && !failsAlike(slices.Concat(bytes.Join(lines[:i], nil), lines[i][:at[4]], []byte("0"), lines[i][at[5]:])) {
			return i + 1, string(lines[i][at[2]:at[3]])
		}
	}
	return i + 1, ""
}
