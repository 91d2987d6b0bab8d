package main

import (
	"github.com/reboundq/rebound/internal/cli"
	"github.com/reboundq/rebound/queue"
)

// keyFlags tie a task to others.
type keyFlags struct {
	Key       string        `placeholder:"KEY" help:"Tenant or entity that the task belongs to."`
	Ordered   bool          `help:"Run after the earlier ordered tasks with this --key, one at a time."`
	Unique    string        `placeholder:"KEY" help:"Refuse the task while a live one has this unique key."`
	UniqueFor *cli.Duration `placeholder:"DURATION" help:"Keep the unique key taken for this long after a success."`
}

func (f *keyFlags) options(many bool) (options []queue.Option, err error) {
	switch {
	case f.Ordered && f.Key == "":
		return nil, cli.Usagef("--ordered needs --key")
	case f.UniqueFor != nil && f.Unique == "":
		return nil, cli.Usagef("--unique-for needs --unique")
	case many && f.Unique != "":
		return nil, cli.Usagef("--unique and --file can't be used together, since every line but the first would be refused")
	}
	if f.Key != "" {
		options = append(options, queue.Key(f.Key))
	}
	if f.Ordered {
		options = append(options, queue.Ordered())
	}
	if f.Unique != "" {
		options = append(options, queue.Unique(f.Unique))
	}
	if f.UniqueFor != nil {
		options = append(options, queue.UniqueFor(f.UniqueFor.Duration))
	}
	return options, nil
}
