package cmdtest

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reboundq/rebound/internal/redistest"
)

// scriptsLimit ends scripts that hang, with their logs, before go test's own limit does.
const scriptsLimit = 8 * time.Minute

// Scripts runs each .txtar file of dir on miniredis and on a real Redis, which the
// condition [real] tells apart. A script has the four commands on its PATH, a fresh
// server at $REBOUND_REDIS_URL ($REDIS_ADDR), and an HTTP [service] at $SERVICE.
// Beside testscript's own commands it has:
//
//	exits CODE PROGRAM ARG...         run a program, which must exit with CODE
//	eventually REGEXP PROGRAM ARG...  run a program until its standard output matches
//	capture NAME [REGEXP]             set $NAME to the last standard output, or to REGEXP's first group in it
func Scripts(t *testing.T, dir string) {
	t.Helper()
	bin := Build(t, "./cmd/...")
	for name, start := range map[string]func(testing.TB) *redistest.Server{
		"miniredis": redistest.Mini,
		"redis":     func(t testing.TB) *redistest.Server { return redistest.Real(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:      dir,
				Deadline: time.Now().Add(scriptsLimit),
				Cmds:     map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "eventually": eventually, "capture": capture},
				Condition: func(condition string) (bool, error) {
					if condition != "real" {
						return false, fmt.Errorf("unknown condition %q", condition)
					}
					return name == "redis", nil
				},
				Setup: func(env *testscript.Env) error {
					t := env.T().(testing.TB)
					server := start(t)
					env.Vars = append(env.Vars, environment(bin, server.URL())...)
					env.Setenv("REDIS_ADDR", server.Addr())
					env.Setenv("SERVICE", serve(t, env.WorkDir))
					return nil
				},
			})
		})
	}
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func eventually(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: eventually REGEXP PROGRAM ARG...")
	}
	want := compile(ts, args[0])
	deadline := time.Now().Add(redistest.Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := ts.Exec(args[1], args[2:]...)
		if want.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %#q within %v (last error: %v)", args[0], redistest.Patience, err)
		}
		time.Sleep(pause)
	}
}

func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 1 || len(args) > 2 {
		ts.Fatalf("usage: capture NAME [REGEXP]")
	}
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) == 2 {
		match := compile(ts, args[1]).FindStringSubmatch(value)
		if len(match) < 2 {
			ts.Fatalf("no group of %#q matches standard output", args[1])
		}
		value = match[1]
	}
	ts.Setenv(args[0], value)
}

func compile(ts *testscript.TestScript, pattern string) *regexp.Regexp {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	return re
}
