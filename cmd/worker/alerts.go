package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/reboundq/rebound/alert"
	"github.com/reboundq/rebound/internal/cli"
)

// Alerts says whom to tell when tasks go dead.
type Alerts struct {
	Webhooks []string     `toml:"webhooks" name:"alert-webhook" sep:"none" placeholder:"URL" help:"POST alerts here; repeat for more (else $$REBOUND_ALERT_WEBHOOK)."`
	Format   string       `toml:"format" name:"alert-format" placeholder:"json|slack|teams" help:"The shape of the webhooks' bodies (built in: by the host)."`
	Emails   []string     `toml:"emails" name:"alert-email" sep:"none" placeholder:"ADDRESS" help:"Mail alerts here; repeat for more."`
	SMTP     string       `toml:"smtp" name:"alert-smtp" placeholder:"URL" help:"The mail server, as smtp://user:password@host:587 (else $$REBOUND_ALERT_SMTP)."`
	From     string       `toml:"from" name:"alert-from" placeholder:"ADDRESS" help:"The sender (built in: the first recipient)."`
	Every    cli.Duration `toml:"every" name:"alert-every" default:"5m" placeholder:"DURATION" help:"The least time between messages about a queue (built in: ${default})."`
}

func (a *Alerts) configure(p *plan) error {
	targets, err := a.targets()
	if err != nil || len(targets) == 0 {
		return err
	}
	if a.Every.Duration == 0 {
		return errors.New("the time between alerts must be more than 0")
	}
	p.steps = append(p.steps, func(_ context.Context, p *process) error {
		alerter, err := alert.Attach(p.worker, p.queue, alert.Config{Targets: targets, Every: a.Every.Duration, Logger: p.app.Log})
		if err == nil {
			p.cleanups = append(p.cleanups, alerter.Close)
		}
		return err
	})
	return nil
}

func (a *Alerts) targets() (targets []alert.Target, err error) {
	if url := os.Getenv("REBOUND_ALERT_WEBHOOK"); url != "" && len(a.Webhooks) == 0 {
		a.Webhooks = []string{url}
	}
	for _, url := range a.Webhooks {
		target, err := alert.Webhook(url, alert.Format(a.Format))
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	// Half a setting would leave someone waiting for alerts that never come.
	switch server := cmp.Or(a.SMTP, os.Getenv("REBOUND_ALERT_SMTP")); {
	case a.Format != "" && len(targets) == 0:
		return nil, errors.New("an alert format needs a webhook (--alert-webhook)")
	case len(a.Emails) == 0 && a.SMTP+a.From != "":
		return nil, errors.New("alert email needs a recipient (--alert-email)")
	case len(a.Emails) == 0:
		return targets, nil
	case server == "":
		return nil, errors.New("alert email needs a mail server (--alert-smtp)")
	default:
		target, err := alert.Email(server, cmp.Or(a.From, a.Emails[0]), a.Emails...)
		return append(targets, target), err
	}
}
