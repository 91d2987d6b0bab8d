package main

import (
	"context"
	"fmt"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/embedded"
)

type devCommand struct {
	Port uint16 `placeholder:"N" help:"Serve Redis on this port (built in: a free one)."`
}

// Run serves until ctx ends.
func (c *devCommand) Run(ctx context.Context, app *cli.App) error {
	server, err := embedded.Start(fmt.Sprintf("127.0.0.1:%d", c.Port))
	if err != nil {
		return err
	}
	defer server.Close()
	started := struct {
		URL string `json:"url"`
	}{server.URL()}
	if err := app.Out.Print(started, "%s", started.URL); err != nil {
		return err
	}
	if err := app.Out.Flush(); err != nil {
		return err
	}
	cli.Notef("This server keeps tasks in memory, and loses them when it stops. To use it:")
	cli.Notef("  export REBOUND_REDIS_URL=<the URL above>")
	<-ctx.Done()
	return nil
}
