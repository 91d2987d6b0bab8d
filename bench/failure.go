package main

// asynqArchive is the most dead tasks that asynq keeps. Past it, each death
// also pays for deleting an older one.
const asynqArchive = 9_999

var _ = register(&scenario{
	name: "retry", group: "main", rank: 30,
	title: "each task fails once, then succeeds", unit: tasksPerSecond,
	tasks:  sizes{rebound: 100_000, asynq: 10_000, taskq: 10_000},
	target: target{must: 10, aim: 16, system: asynq},
	setup:  setup{QuickRetry: true},
	run:    failOnce,
}, &scenario{
	name: "dead", group: "main", rank: 30,
	title: "each task goes dead", unit: tasksPerSecond,
	tasks:  sizes{rebound: 100_000, asynq: asynqArchive},
	target: target{must: 8, aim: 16, system: asynq},
	run:    goDead,
})

func failOnce(t *trial) error {
	if err := t.fill(); err != nil {
		return err
	}
	err := t.drain(2, func(p payload) error {
		if t.ledger.record(p.Seq) == 1 {
			return errPassing
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.expectHeld(counts{})
}

func goDead(t *trial) error {
	if t.system == asynq {
		t.limit(asynqArchive)
	}
	if err := t.fill(); err != nil {
		return err
	}
	if err := t.drain(1, t.die); err != nil {
		return err
	}
	return t.expectHeld(counts{dead: t.n})
}

// die is the handler that signs the ledger and sends its task to the dead.
func (t *trial) die(p payload) error {
	t.ledger.record(p.Seq)
	return errFatal
}
