package cli

import "github.com/reboundq/rebound/queue"

// Keys tie a task to others, as flags or as keys in a file.
type Keys struct {
	Key       string    `toml:"key" placeholder:"KEY" help:"Tenant or entity that the task belongs to."`
	Ordered   bool      `toml:"ordered" help:"Run after the earlier ordered tasks with this --key, one at a time."`
	Unique    string    `toml:"unique" placeholder:"KEY" help:"Refuse the task while a live one has this unique key."`
	UniqueFor *Duration `toml:"unique_for" placeholder:"DURATION" help:"Keep the unique key taken for this long after a success."`
}

// Options returns what was given as a task's options.
func (k *Keys) Options() (options []queue.Option, err error) {
	switch {
	case k.Ordered && k.Key == "":
		return nil, Usagef("an ordered task needs a key")
	case k.UniqueFor != nil && k.Unique == "":
		return nil, Usagef("a time to stay unique needs a unique key")
	}
	if k.Key != "" {
		options = append(options, queue.Key(k.Key))
	}
	if k.Ordered {
		options = append(options, queue.Ordered())
	}
	if k.Unique != "" {
		options = append(options, queue.Unique(k.Unique))
	}
	if k.UniqueFor != nil {
		options = append(options, queue.UniqueFor(k.UniqueFor.Duration))
	}
	return options, nil
}
