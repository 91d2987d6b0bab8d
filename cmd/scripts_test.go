// Package cmd_test runs the four commands as real processes. Each file in
// testdata is a script, in the language that [cmdtest.Scripts] describes.
package cmd_test

import (
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	cmdtest.Scripts(t, "testdata")
}
