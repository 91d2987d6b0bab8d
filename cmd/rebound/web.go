package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

// passwordVariable holds the password, which as a flag would show in the process list.
const passwordVariable = "REBOUND_WEB_PASSWORD"

type webCommand struct {
	Listen   string   `default:"127.0.0.1:8420" placeholder:"HOST:PORT" help:"Serve here (built in: ${default}). Any address but loopback needs a password in $$REBOUND_WEB_PASSWORD."`
	User     string   `placeholder:"NAME" help:"User name of the login (built in: admin)."`
	Host     []string `sep:"none" placeholder:"NAME" help:"A name under which browsers reach the dashboard, beside localhost and IP addresses."`
	ReadOnly bool     `help:"Hide every control and refuse every change."`
}

// site is a dashboard's address, once it is known to be safe with its settings.
type site struct {
	address *net.TCPAddr
	config  dashboard.Config
}

func (c *webCommand) check(app *cli.App) (site, error) {
	config := dashboard.Config{Password: os.Getenv(passwordVariable), Hosts: c.Host, ReadOnly: c.ReadOnly, Logger: app.Log}
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	switch {
	case err != nil:
		return site{}, cli.Usagef("--listen takes a host and a port, such as 127.0.0.1:8420: %w", err)
	case config.Password != "":
		config.User = cmp.Or(c.User, "admin")
		if host, _, _ := net.SplitHostPort(c.Listen); host != "" && net.ParseIP(host) == nil {
			config.Hosts = append(config.Hosts, host)
		}
	case !address.IP.IsLoopback():
		return site{}, cli.Usagef("others can reach %s, so it needs a login: set $%s, or listen on 127.0.0.1", c.Listen, passwordVariable)
	case c.User != "" || len(c.Host) > 0:
		return site{}, cli.Usagef("--user and --host need a login: set $%s", passwordVariable)
	}
	return site{address, config}, nil
}

// serve calls listening with the dashboard's URL, and then serves until ctx ends.
func (s site) serve(ctx context.Context, q *queue.Client, listening func(url string) error) error {
	handler, err := dashboard.New(q, s.config)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	listener, err := net.ListenTCP("tcp", s.address)
	if err != nil {
		return fmt.Errorf("cannot serve the dashboard: %w", err)
	}
	defer listener.Close()
	if err := listening("http://" + listener.Addr().String() + "/"); err != nil {
		return err
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          zap.NewStdLog(s.config.Logger),
	}
	// This stops any replay or purge under way, which is safe at any point.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// Run serves until ctx ends.
func (c *webCommand) Run(ctx context.Context, app *cli.App) error {
	site, err := c.check(app)
	if err != nil {
		return err
	}
	q, err := app.Open(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	return site.serve(ctx, q, func(url string) error {
		started := struct {
			URL string `json:"url"`
		}{url}
		return cmp.Or(app.Out.Print(started, "%s", url), app.Out.Flush())
	})
}
