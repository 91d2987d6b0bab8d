package faults_test

import (
	"testing"

	"github.com/reboundq/rebound/internal/faults"
)

func TestMain(m *testing.M) { faults.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
