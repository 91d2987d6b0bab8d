// Package cmdtest tests the project's programs as real processes: from Go with
// [Command], or from testscript files with [Scripts].
package cmdtest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// builds maps a package pattern to its func() (string, error), which runs once.
var builds sync.Map

// Root returns the directory of the module, which a test runs somewhere under.
func Root() string {
	dir, _ := os.Getwd() // without it the first use of the result fails
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "cmdtest")); err == nil {
			break
		}
	}
	return dir
}

// Build returns a directory that holds the programs matched by pattern, such as
// "./cmd/...". They have the race detector if the test has. All test packages
// share the directory, so a program is linked again only when its source changes.
func Build(t testing.TB, pattern string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(pattern, sync.OnceValues(func() (string, error) { return build(pattern) }))
	dir, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func build(pattern string) (string, error) {
	dir := filepath.Join(Root(), ".tools", "test")
	if racing() {
		dir += "-race"
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	_, err = Go("build", "-ldflags=-w", "-o", dir+string(filepath.Separator), pattern)
	return dir, err
}

// Go runs go build or go list in the module, and returns its standard output. It
// builds as the test was built, so that both use the same cached packages.
func Go(verb string, args ...string) (string, error) {
	if _, err := Sources(); err != nil {
		return "", err
	}
	cmd := exec.Command("go", append([]string{verb, "-buildvcs=false", fmt.Sprint("-race=", racing())}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = Root(), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", verb, err, &stderr)
	}
	return string(output), nil
}

func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Sources lists the files of the project. Listing them also makes go test drop
// its cached result when one changes, though the test does not import it.
func Sources() (paths []string, err error) {
	root := Root()
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			paths = append(paths, path)
		case path != root && strings.HasPrefix(entry.Name(), "."), path == filepath.Join(root, "bin"), path == filepath.Join(root, "dist"):
			return filepath.SkipDir
		}
		return nil
	})
	return paths, err
}

// environment is all that a program under test inherits, so that no variable of
// the developer's points it at another server.
func environment(dir, redisURL string) []string {
	return []string{
		"PATH=" + dir + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"REBOUND_REDIS_URL=" + redisURL,
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"TZ=UTC",
	}
}

// Command prepares one of the four commands to run against the server at redisURL.
// It is killed when the test ends.
func Command(t testing.TB, redisURL, name string, args ...string) *exec.Cmd {
	t.Helper()
	return Program(t, redisURL, "./cmd/...", name, args...)
}

// Program is [Command] for a program among those that pattern matches.
func Program(t testing.TB, redisURL, pattern, name string, args ...string) *exec.Cmd {
	t.Helper()
	dir := Build(t, pattern)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, name), args...)
	cmd.Env = environment(dir, redisURL)
	t.Cleanup(func() {
		if cmd.Process != nil && cmd.ProcessState == nil {
			_ = cmd.Wait() // it was killed
		}
	})
	return cmd
}
