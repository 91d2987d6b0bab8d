// Package worker runs tasks: it claims them, calls their handlers and stores
// what came of them.
//
// A handler steers by what it returns. With nil the task is done and deleted.
// With an error it waits out its backoff and runs again, until it has no retries
// left and goes to the dead-letter queue, where package dlq finds it. Package
// retry has the errors that say more: dead now, not before, or later without
// using a retry.
//
// A worker holds its tasks under a lease that it keeps renewing. If it is
// killed, another worker takes them over. A task therefore runs at least once
// and can run twice, so handlers should be idempotent; see
// [Attempt.IdempotencyKey].
package worker
