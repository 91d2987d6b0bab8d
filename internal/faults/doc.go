// Package faults is the fault suite: scenarios with real worker processes and
// real servers, each of which ends by proving that nothing was lost, stuck or
// repeated without cause. The scenarios are its tests, and the rest is their
// harness.
//
// A [Scene] enqueues tasks that carry a [Plan], starts workers by running the
// test binary again, and does them harm. Workers write what they do to a
// [Ledger], a file that owes nothing to Redis. [Scene.Finish] holds the ledger
// against Redis, and runs the doctor's checks.
//
// Scenarios are small enough for every test run. With REBOUND_FAULTS=full, as
// in "make faults", they run at their full [Size].
package faults

import "os"

// Full reports whether scenarios run at their full size.
func Full() bool { return os.Getenv("REBOUND_FAULTS") == "full" }

// Size picks a scenario's size.
func Size[T any](quick, full T) T {
	if Full() {
		return full
	}
	return quick
}
