package flow_test

import (
	"strings"
	"testing"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
)

func TestTheDoctorFindsAFlowThatCannotEnd(t *testing.T) {
	t.Parallel()
	for want, damage := range map[string]func(s *stage, key, second string){
		"is missing":    func(s *stage, _, second string) { s.Server.Do("hdel", "rebound:{second}:tasks", second) },
		"which is gone": func(s *stage, key, _ string) { s.Server.Do("del", key) },
		"disagree":      func(s *stage, key, _ string) { s.Server.Do("hset", key, "n:b", `{"waits":0}`) },
		"as left":       func(s *stage, key, _ string) { s.Server.Do("hset", key, "n:b", `{"state":"done","ended":1}`) },
		"be read":       func(s *stage, key, _ string) { s.Server.Do("hset", key, "n:b", "garbled") },
	} {
		s := newStage(rig.New(t, redistest.Real(t)), spread...)
		g := flow.New("damaged")
		s.step(g, "a").Then("b", s.task("b"))
		f := s.start(g)
		if problems := s.Broken(); problems != nil {
			t.Fatalf("before the damage: %q", problems)
		}
		s.Damaged = true
		damage(s, "rebound:{default}:flow:"+f.ID, must(f.Show(t.Context()))(t).Steps[1].TaskID)
		if problems := strings.Join(s.Broken(), "\n"); !strings.Contains(problems, want) || !strings.Contains(problems, f.ID) {
			t.Errorf("want %q among %q", want, problems)
		}
	}
}

func TestTheDoctorFindsNothingWhileFlowsRun(t *testing.T) {
	t.Parallel()
	s := newStage(rig.New(t, redistest.Real(t)), spread...)
	s.work(handlers{"split": s.spawning("child", 3)})
	for range 8 {
		for range 10 {
			s.splitAndJoin()
		}
		if problems := s.Broken(); problems != nil {
			t.Fatal(problems)
		}
	}
	s.ran(map[string]int{"split": 80, "child": 240, "join": 80})
}
