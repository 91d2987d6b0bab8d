// Package store is the only code that knows how Rebound's data lies in Redis:
// the keys (keys.go), the records (record.go) and the scripts (lua/).
//
// A queue is a fixed set of keys under one hash tag. Lists and sorted sets hold
// refs, and one hash holds the records by ref. Every script takes a batch and
// issues a constant number of variadic commands, and no script parses a record.
//
// A script is one file in lua/, which builds on the files in lua/shared/ and
// lua/features/, and is run by those in lua/run/. Start with shared/life.lua for
// how a task moves, and shared/hooks.lua for how a feature joins in. There are
// three ways to run one:
//
//   - Queue.read runs a script that changes nothing.
//   - Queue.write runs one under a receipt, so that it is safe to send again
//     when the reply is lost.
//   - A Lease numbers a worker's calls, which does the same for claims and
//     outcomes.
package store
