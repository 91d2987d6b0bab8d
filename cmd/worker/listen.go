package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/metrics"
)

// Monitoring serves metrics and health probes.
type Monitoring struct {
	Listen string `toml:"listen" placeholder:"HOST:PORT" help:"Serve /metrics, /livez and /readyz here, with no login."`
}

func (m *Monitoring) configure(p *plan) error {
	if m.Listen == "" {
		return nil
	}
	if _, _, err := net.SplitHostPort(m.Listen); err != nil {
		return fmt.Errorf("--listen takes a host and a port, such as 127.0.0.1:9090: %w", err)
	}
	p.steps = append(p.steps, m.serve)
	return nil
}

// serve goes on until the worker has drained, so that it stays live meanwhile.
func (m *Monitoring) serve(ctx context.Context, p *process) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", m.Listen)
	if err != nil {
		return fmt.Errorf("cannot serve metrics: %w", err)
	}
	server := &http.Server{
		Handler:     metrics.Handler(p.queue, p.worker),
		ReadTimeout: 10 * time.Second,
		IdleTimeout: 2 * time.Minute,
		ErrorLog:    zap.NewStdLog(p.app.Log),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.app.Log.Error("no longer serving metrics and probes", zap.Error(err))
		}
	}()
	p.cleanups = append(p.cleanups, func() { _ = server.Close() }) // the process ends next
	p.app.Log.Info("serving metrics and probes", zap.String("url", "http://"+listener.Addr().String()))
	return nil
}
