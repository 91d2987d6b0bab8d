package repotest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
)

func TestTheCoreLinksNoTestServerTelemetryOrCommandLineLibrary(t *testing.T) {
	t.Parallel()
	listed, err := cmdtest.Go("list", "-deps", "./queue", "./worker", "./retry", "./dlq")
	if err != nil {
		t.Fatal(err)
	}
	linked := strings.Fields(listed)
	if !slices.Contains(linked, "github.com/redis/go-redis/v9") {
		t.Fatalf("the list of packages lacks go-redis: %q", linked)
	}
	for _, path := range linked {
		for _, unwanted := range []string{
			"miniredis", "gopher-lua", "prometheus", "opentelemetry",
			"kong", "go-toml", "progressbar", "golang.org/x/term", "rebound/internal/cli",
		} {
			if strings.Contains(path, unwanted) {
				t.Errorf("the core links %s", path)
			}
		}
	}
}
