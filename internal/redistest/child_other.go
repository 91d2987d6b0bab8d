//go:build !linux

package redistest

import "os/exec"

// Only Linux can tie a child to its parent. Elsewhere the test's cleanup ends it.
func dieWithParent(*exec.Cmd) {}
