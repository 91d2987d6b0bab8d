package store

import "strings"

// format is the version of the stored layout, kept in each queue's meta hash.
const format = "1"

// keyNames lists the keys of one queue. Scripts know them as K.<name>. Every
// call declares them all, so that a cluster refuses it cleanly while the slot
// moves.
var keyNames = []string{
	"own",      // the caller's receipt, or a worker's hash; differs by call
	"meta",     // hash: format version, counters and settings
	"tasks",    // hash: ref → record
	"ready",    // list of refs
	"payloads", // hash: ref → a payload too large for its record
	// An enqueue of plain tasks touches, and declares, only the keys above.
	"other",           // a second worker's hash, or an alert target's; differs by call
	"scheduled",       // sorted set: refs by due time
	"retrying",        // sorted set: refs by due time
	"waiting",         // sorted set: refs that a feature holds, by when it took them
	"dead",            // sorted set: refs by time of death; see lua/shared/dead.lua
	"histories",       // hash: ref → a history too large for its record
	"marks",           // hash: ref → the features that the task uses
	"leases",          // sorted set: worker incarnations by the end of their lease
	"samples",         // list: the totals at the start of each busy minute
	"outbox",          // list: letters for other queues
	"inbox",           // hash: sending queue → the number of its last letter; see also lua/features/result.lua
	"breakers",        // hash: kind and key → a circuit breaker; see lua/features/breaker.lua
	"breaker_steps",   // sorted set: breakers by the time of their next step
	"breaker_changes", // sorted set: breakers by their last change
	"parked",          // sorted set: waiting refs by the breaker that holds them
	"ids",             // hash: caller's id → ref
	"lines",           // sorted set: the tasks in line for a token; see lua/features/key.lua
	"tokens",          // hash: each key's order, and who has its tokens
	"unique",          // hash: unique key → the task that has it
	"kept",            // sorted set: unique keys by when they come free after a success
	"starts",          // sorted set: the rate limit's log; see lua/features/limit.lua
	"cancelled",       // hash: ref → the state in which a cancel waits to finish
	"cron",            // hash: schedule's name → its entry
}

// Places in keyNames.
const (
	ownKey    = 0
	plainKeys = 5
	otherKey  = 5
)

// tagEscaper keeps a brace in a queue's name from ending the hash tag.
var tagEscaper = strings.NewReplacer("%", "%25", "{", "%7B", "}", "%7D")

func (s *Store) registryKey() string { return s.prefix + ":queues" }

func (q *Queue) key(name string) string { return q.base + name }

func (q *Queue) workerKey(worker string) string { return q.key("worker:" + worker) }
