package main

// The cost of a task must not grow with the backlog, so each size is compared
// with the second, which is the first that lasts long enough to time well.
var _ = register(
	backlog("10k", "10 thousand", 10_000),
	backlog("100k", "100 thousand", 100_000),
	backlog("1m", "1 million", 1_000_000),
	backlog("5m", "5 million", 5_000_000),
)

func backlog(name, words string, n int) *scenario {
	return &scenario{
		name: "backlog-" + name, group: "backlog",
		title: "drain a backlog of " + words, unit: tasksPerSecond,
		tasks:  sizes{rebound: n},
		target: target{system: rebound, scenario: "backlog-100k"},
		run:    drainBacklog,
	}
}
