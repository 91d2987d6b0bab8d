package main

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/jsonl"
	"github.com/reboundq/rebound/queue"
)

type editCommand struct {
	change
	Payload     string `xor:"edit" placeholder:"JSON" help:"Replace the payload."`
	PayloadFile string `xor:"edit" placeholder:"FILE" help:"Replace it with the JSON in a file, or - for standard input."`
	BinaryFile  string `xor:"edit" placeholder:"FILE" help:"Replace a binary payload with the bytes of a file."`
	Patch       string `xor:"edit" placeholder:"JSON" help:"Merge this object into the payload; null removes a field."`
	PatchFile   string `xor:"edit" placeholder:"FILE" help:"Merge the object in a file."`
	Restore     bool   `xor:"edit" help:"Bring back the payload that the task was enqueued with."`
	NewKey      bool   `help:"Give each task a new idempotency key."`
}

func (c *editCommand) Run(ctx context.Context, app *cli.App) error {
	edit, err := c.edit()
	if err != nil {
		return err
	}
	if err := edit.Validate(); err != nil {
		return cli.Usagef("%w", err)
	}
	return c.run(ctx, app, verb{"edit", "edited"}, c.bulk(), func(q *queue.Client, f queue.Filter, o dlq.Options) (dlq.Result, error) {
		return dlq.New(q).Edit(ctx, f, edit, o)
	})
}

func (c *editCommand) edit() (dlq.Edit, error) {
	edit := dlq.Edit{Restore: c.Restore, NewKey: c.NewKey}
	data := []byte(c.Payload + c.Patch)
	if path := cmp.Or(c.PayloadFile, c.PatchFile, c.BinaryFile); path != "" {
		var err error
		if data, err = readFile(path, c.BinaryFile == ""); err != nil {
			return edit, err
		}
	}
	switch {
	case c.Patch != "" || c.PatchFile != "":
		edit.Patch = data
	case c.BinaryFile != "":
		edit.Payload = data
	case c.Payload != "" || c.PayloadFile != "":
		if edit.Payload = data; len(data) <= queue.MaxPayload {
			if err := jsonl.Check(data); err != nil {
				return edit, cli.Usagef("the payload is not JSON: %w", err)
			}
		}
	}
	return edit, nil
}

// readFile never returns nil for a file, and stops just past the size of a payload.
func readFile(path string, text bool) ([]byte, error) {
	file, err := cli.OpenInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !text {
		return io.ReadAll(io.LimitReader(file, queue.MaxPayload+1))
	}
	data, err := io.ReadAll(io.LimitReader(jsonl.Text(file), queue.MaxPayload+1))
	if len(data) > queue.MaxPayload {
		return data, err
	}
	return append([]byte{}, bytes.TrimSpace(data)...), err
}
