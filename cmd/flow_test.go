//go:build unix

package cmd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"time"

	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

func TestAnOperatorSeesAnswersReplaysAndCancelsFlows(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	q := open(t, s)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	t.Cleanup(service.Close)
	expect := func(code int, want, name string, args ...string) {
		t.Helper()
		cmd := cmdtest.Command(t, s.URL(), name, args...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile(want).Match(out) {
			t.Fatalf("%s %q: want exit %d and %s, got %v:\n%s", name, args, code, want, cmd.ProcessState, out)
		}
	}
	echo, ship := queue.NewKind[json.RawMessage]("echo"), queue.NewKind[int]("ship", queue.In("depot"))
	begin := func(id, size string) *flow.Flow {
		g := flow.New("order").ID(id)
		g.Step("weigh", echo.Task(json.RawMessage(size)))
		g.Approval("manager", time.Hour).If("weigh", "large")
		g.Step("ship", ship.Task(65, queue.ID("ship-"+id))).After("weigh", "manager")
		f := must(flow.Start(t.Context(), q, g))(t)
		redistest.Eventually(t, "it asks", func() bool { return must(f.Show(t.Context()))(t).State == flow.Asking })
		return f
	}
	start(t, cmdtest.Command(t, s.URL(), "worker", "--queue", "default", "--queue", "depot", "--http", "echo="+service.URL, "--exec", `ship=exit "$(cat)"`))
	expect(0, `\A\{"n": 1\}\n\z`, "enqueue", "echo", `{"n": 1}`, "--wait")

	f := begin("one", ` "large"`+"\n")
	expect(0, `one +order +default +asking +1/3`, "rebound", "flow", "list", "--state", "asking")
	expect(0, `manager +asking +weigh if "large" +\(approval\).*until`, "rebound", "flow", "show", "one")
	expect(0, `^approved manager of flow one`, "rebound", "flow", "approve", "one", "--data", `{"by":"me"}`)
	expect(1, `answer already: it was approved`, "rebound", "flow", "reject", "one", "manager")
	if _, err := f.Wait(t.Context()); err == nil {
		t.Fatal("the last step did not die")
	}
	expect(0, `"state":"blocked".*"result":\{"by":"me"\}.*"state":"dead"`, "rebound", "flow", "show", "one", "--json")
	expect(0, `Flow +one, step ship`, "rebound", "task", "ship-one")
	expect(0, ``, "dlq", "edit", "ship-one", "--payload", "0")
	expect(0, ``, "dlq", "replay", "ship-one")
	must(f.Wait(t.Context()))(t)

	for verb, state := range map[string]string{"reject": "rejected", "cancel": "cancelled"} {
		begin(verb, `"large"`)
		expect(0, "^"+state, "rebound", "flow", verb, verb)
		expect(0, fmt.Sprintf(`\A\{"id":%q.*\n\z`, verb), "rebound", "flow", "list", "--state", state, "--json")
	}
	expect(0, `0 live`, "rebound", "doctor")
}
