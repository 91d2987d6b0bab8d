package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/jsonl"
)

const maxFileBytes = 4 << 20

// These match the decoder's messages for a value of the wrong type, which speak of Go's types.
var (
	goTables = regexp.MustCompile(`cannot decode TOML (.+) into struct field .* of type \[\]\w+\.\w+`)
	goField  = regexp.MustCompile(`cannot decode TOML (.+) into struct field .* of type \*?(?:\w+\.)?(\S+)`)
)

// load reads the file over the settings, and then puts back the flags that were given.
func (c *command) load(app *cli.App, flags *kong.Context) error {
	path := c.Config
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(jsonl.Text(file), maxFileBytes+1))
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if len(text) > maxFileBytes {
		return cli.Usagef("%s is over the limit of %d bytes", path, maxFileBytes)
	}
	// The decoder would write through a pointer or a slice into the flag's own value.
	for _, step := range flags.Path {
		if step.Flag != nil {
			step.Flag.Target.SetZero()
		}
	}
	settings := struct {
		*cli.Connection
		*command
	}{&app.Connection, c}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&settings); err != nil {
		return cli.Usagef("%w", explain(path, err))
	}
	_, err = flags.Apply()
	return err
}

// explain names the line and the key, but does not quote the line, which may hold a secret.
func explain(path string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var all []error
		for _, key := range unknown.Errors {
			line, _ := key.Position()
			all = append(all, fmt.Errorf("%s, line %d: unknown key %q", path, line, strings.Join(key.Key(), ".")))
		}
		return errors.Join(all...)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		path = fmt.Sprintf("%s, line %d", path, line)
		if key := bad.Key(); len(key) > 0 {
			path += ": " + strings.Join(key, ".")
		}
	}
	text := goTables.ReplaceAllString(strings.TrimPrefix(err.Error(), "toml: "), "expected [[tables]], not this $1")
	return fmt.Errorf("%s: %s", path, goField.ReplaceAllString(text, "expected $2, not this $1"))
}
