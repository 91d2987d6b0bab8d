package main

import "github.com/reboundq/rebound/internal/cli"

// Defaults is the policy of tasks for which neither producer nor handler sets one.
type Defaults struct {
	cli.Policy `embed:""`
}

func (d *Defaults) configure(p *plan) (err error) {
	p.config.Defaults, err = d.Options()
	return err
}
