package main

import (
	"bytes"
	"io"
	"os"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/jsonl"
)

const maxFileBytes = 4 << 20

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
	if err := decode(text, &app.Connection, c); err != nil {
		return cli.Usagef("%w", explain(path, text, err))
	}
	_, err = flags.Apply()
	return err
}

func decode(text []byte, connection *cli.Connection, c *command) error {
	settings := struct {
		*cli.Connection
		*command
	}{connection, c}
	return toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&settings)
}
