//go:build !unix

package redistest

import "syscall"

// A process cannot be frozen here, and these are refused when sent.
const pauseSignal, resumeSignal = syscall.Signal(0), syscall.Signal(0)
