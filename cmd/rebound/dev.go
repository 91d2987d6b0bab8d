package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/internal/embedded"
)

type devCommand struct {
	Port   uint16 `placeholder:"N" help:"Serve Redis on this port (built in: a free one)."`
	Listen string `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Serve the dashboard here, as rebound web does (built in: a free port on loopback)."`
}

// Run serves until ctx ends.
func (c *devCommand) Run(ctx context.Context, app *cli.App) error {
	site, err := (&webCommand{Listen: c.Listen}).check(app)
	if err != nil {
		return err
	}
	server, err := embedded.Start(fmt.Sprintf("127.0.0.1:%d", c.Port))
	if err != nil {
		return err
	}
	defer server.Close()
	app.Redis = server.URL()
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	return site.serve(ctx, q, func(dashboard string) error {
		started := struct {
			URL       string `json:"url"`
			Dashboard string `json:"dashboard"`
		}{server.URL(), dashboard}
		if err := cmp.Or(app.Out.Print(started, "%s", started.URL), app.Out.Flush()); err != nil {
			return err
		}
		cli.Notef("This server keeps tasks in memory, and loses them when it stops. To use it:")
		cli.Notef("  export REBOUND_REDIS_URL=<the URL above>")
		cli.Notef("Its dashboard is at %s", dashboard)
		return nil
	})
}
