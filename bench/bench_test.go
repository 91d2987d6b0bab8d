package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if isChild() {
		main()
		return
	}
	os.Exit(m.Run())
}

func runSmall(t *testing.T, s *scenario, system string) (result, error) {
	t.Helper()
	if _, err := exec.LookPath(serverBinary()); err != nil && os.Getenv("REBOUND_TEST_REQUIRE") == "" {
		t.Skip(err)
	}
	return runTrial(t.Context(), s, system, options{size: 0.002})
}

func TestEverySystemDrainsEnqueuesAndFails(t *testing.T) {
	t.Parallel()
	chosen, err := choose([]string{"drain", "enqueue-all", "dead", "processes", "rtt-drain"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range plan(chosen, allSystems) {
		t.Run(c.scenario.name+"/"+c.system, func(t *testing.T) {
			t.Parallel()
			if r, err := runSmall(t, c.scenario, c.system); err != nil || r.value <= 0 {
				t.Fatalf("got %+v, %v", r, err)
			}
		})
	}
}

func TestARunFailsIfATaskIsLostOrRepeated(t *testing.T) {
	t.Parallel()
	for want, meddle := range map[string]func(*trial) error{
		"task 0 ran 0 times": func(t *trial) error { return t.redis.LPop(t.ctx, bareKey).Err() },
		"task 7 ran 2 times": func(t *trial) error { return t.sys.enqueue(t.ctx, t.setup.payload(7), 0) },
	} {
		_, err := runSmall(t, &scenario{tasks: sizes{bare: 10_000}, run: func(t *trial) error {
			return errors.Join(t.fill(), meddle(t), t.drain(1, t.succeed))
		}}, bare)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATargetHoldsOnlyWhenTheMedianReachesIt(t *testing.T) {
	t.Parallel()
	ratio := target{must: 15, aim: 25, system: asynq, longestCall: 10 * time.Millisecond}
	for _, c := range []struct {
		unit   unit
		target target
		ours   []result
		want   string
	}{
		{tasksPerSecond, ratio, []result{{value: 9000}, {value: 1499}, {value: 1}}, "**no**"},
		{tasksPerSecond, ratio, []result{{value: 1500}}, "yes"},
		{tasksPerSecond, ratio, []result{{value: 2500}}, "yes, and the aim"},
		{tasksPerSecond, ratio, []result{{value: 2500, longestCall: time.Second}}, "**no**: a call over 10ms"},
		{bytesPerTask, target{must: 0.45, system: asynq}, []result{{value: 46}}, "**no**"},
		{milliseconds, target{must: 10, aim: 3}, []result{{value: 4}}, "yes"},
		{milliseconds, target{must: 10}, []result{{value: 1}, {value: 1, breach: "early"}, {value: 1}}, "**no**: early"},
	} {
		s := &scenario{unit: c.unit, target: c.target}
		cells := []*cell{{scenario: s, system: rebound, results: c.ours}, {scenario: s, system: asynq, results: []result{{value: 100}}}}
		if _, got := judge(s, cells); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestEveryTargetNamesAFigureThatIsMeasured(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		cells := plan([]*scenario{s}, allSystems)
		if s.target.system != "" && find(cells, cmp.Or(s.target.scenario, s.name), s.target.system) == nil {
			t.Errorf("%s compares against %+v, which does not run", s.name, s.target)
		}
	}
}
