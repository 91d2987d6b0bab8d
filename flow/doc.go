// Package flow runs tasks that depend on tasks: pipelines, parallel steps, joins,
// branches and approvals.
//
// A step is an ordinary task with an ordinary handler, and has its own retries.
// No process coordinates a flow: the call that stores a step's outcome also
// releases what follows it, exactly once. See docs/flows.md.
package flow
