package dashboard_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

func TestAMistypedTargetNeverWidensToEverything(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.kill(mail, "bounced", mails(2)...)
	s.Put(mails(2, queue.Delay(time.Hour))...)
	for _, action := range []string{"purge", "replay", "cancel", "run-now"} {
		for _, target := range []string{
			"", "kind=", "queue=default&kinds=other", "queue=default&kind=%zz", "queue=default&error=+", "task=", "task=default/", "queue=default&since=soon",
		} {
			s.post(action+"?"+target, "state", "scheduled").refused()
		}
	}
	s.post("cancel?queue=default").says("state")
	s.page("export").is(http.StatusBadRequest)
	if got := s.Count(queue.DefaultQueue); got.Dead != 2 || got.Scheduled != 2 {
		t.Errorf("left %+v", got)
	}
}

func TestAWholeFilterLeavesWhatDiedAfterThePageWasDrawn(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		s.kill(mail, "bounced", mails(3)...)
		target := s.page("dead").says("3 tasks").find(`data-target="([^"]+)"`)[0]
		drawn := s.Now()
		redistest.Eventually(t, "the clock has moved on", func() bool { return s.Now().Sub(drawn) > 200*time.Millisecond })
		later := s.kill(mail, "bounced", mails(1)...)[0]
		s.post("purge?" + target).says("Purged 3 tasks.")
		s.Await(later, queue.Dead)
	})
}

func TestASelectionTellsApartOneIDInTwoQueues(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	for _, name := range []string{"a", "b"} {
		s.kill(mail, "bounced", mails(1, queue.In(name), queue.ID("x"))[0], mails(1, queue.In(name), queue.ID("y"))[0])
	}
	s.post("purge?task=a/x&task=b/y&task=b/gone").says("Purged 2 tasks.", "Skipped 1")
	left := s.page("dead").find(`name="task" value="([^"]+)"`)
	if got := strings.Join(left, " "); got != "b/x a/y" {
		t.Errorf("left %s", got)
	}
}

func TestAnExportHoldsWhatTheFilterSelects(t *testing.T) {
	t.Parallel()
	from, to := miniSite(t), miniSite(t)
	from.kill(mail, "bounced", mails(3)...)
	from.kill(mail, "refused", mails(2)...)
	file := from.send(http.MethodGet, "export?error=refused", nil).is(http.StatusOK).body
	_, err := dlq.New(to.Client).Import(t.Context(), strings.NewReader(file))
	must(t, err)
	to.page("dead").says("2 tasks", "refused")
}

func TestAnEditKeepsNumbersExactAndCanBeUndone(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	id := s.kill(mail, "bounced", mail.Task([]byte(`{"to":"a"}`)))[0]
	for _, step := range []struct{ field, value, says, want string }{
		{"payload", "{\r\n  \"n\": 9007199254740993\r\n}", "Edited 1 task.", `{"n":9007199254740993}`},
		{"payload", `{"n":`, "not JSON", `{"n":9007199254740993}`},
		{"patch", `{"to": "b"}`, "Edited 1 task.", `{"n":9007199254740993,"to":"b"}`},
		{"restore", "", "Edited 1 task.", `{"to":"a"}`},
	} {
		s.post("edit?id="+id, step.field, step.value).says(step.says)
		if got := string(s.Await(id, queue.Dead).Payload); got != step.want {
			t.Errorf("after the %s %q the payload is %s", step.field, step.value, got)
		}
	}
}

func TestCancelAndRunNowKeepToTheStateThatWasShown(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		s.populate("shop", "out of stock")
		must(t, s.Pause(t.Context(), "shop"))
		before := s.Count("shop")
		s.post("run-now?queue=shop&kind=shop.fails", "state", "retrying").says("1 task")
		if got := s.Count("shop"); got.Retrying != before.Retrying-1 || got.Scheduled != before.Scheduled {
			t.Errorf("run-now left %+v of %+v", got, before)
		}
		s.post("cancel?queue=shop&kind=shop.fails", "state", "scheduled").says("Cancelled 1 task.")
		s.post("cancel?queue=shop&kind=shop.fails", "state", "scheduled").says("Nothing changed")
		if got := s.Count("shop"); got.Running == 0 {
			t.Errorf("cancel left %+v", got)
		}
	})
}

func TestLimitsAreSetAsTypedOrRefused(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.Put(mails(1)...)
	s.post("limit?queue=default", "rate", "100", "per", "1m0s", "concurrency", "", "per-key", "5").says("rate 100/m, per key 5")
	s.post("limit?queue=default", "concurrency", "-1").says("not a whole number")
	s.post("limit?queue=typo", "concurrency", "1").says("No producer or worker")
	if got := s.Count(queue.DefaultQueue).Limits; got != (queue.Limits{Rate: 100, Per: time.Minute, PerKey: 5}) {
		t.Errorf("the limits are %v", got)
	}
}

func TestAnApprovalTakesOneAnswer(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		rejected, cancelled := s.ask("refund", "review", mails(1)[0]), s.ask("refund", "review", mails(1)[0])
		target := "?step=review&id=" + rejected.ID
		s.post("reject"+target, "data", "{").says("not JSON")
		s.post("reject"+target, "data", `{"why": "too late"}`).says("Rejected review.")
		s.post("approve" + target).says(`"error"`)
		s.post("cancel-flow?id=" + cancelled.ID).says("Cancelled the flow.")
		for f, want := range map[*flow.Flow]flow.State{rejected: flow.Rejected, cancelled: flow.Cancelled} {
			if info, err := f.Show(t.Context()); err != nil || info.State != want {
				t.Errorf("the flow is %s (%v), want %s", info.State, err, want)
			}
		}
		s.page("flow?id=" + rejected.ID).says(`{"why":"too late"}`)
	})
}

func TestAChangeNeverTakesMoreLiveTasksThanWereCounted(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		s.Put(mails(2)...)
		s.Put(mails(3, queue.Delay(time.Hour))...)
		target := s.page("tasks").says("2 ready tasks").find(`data-target="([^"]+)"`)[0]
		s.page("tasks?kind=mail").says("2 matching ready tasks")

		s.post("run-now?queue=default", "state", "scheduled", "count", "2").conflicts("3 tasks match now")
		s.post("run-now?queue=default", "state", "scheduled", "count", "3").says("Released 3 tasks.")
		s.post("cancel?"+target, "state", "ready", "count", "2").conflicts("5 tasks match now")
		s.post("cancel?"+target, "state", "ready", "count", "few").refused()
		if got := s.Count(queue.DefaultQueue); got.Ready != 5 {
			t.Errorf("a refused cancel left %+v", got)
		}
		s.post("cancel?"+target, "state", "ready", "count", "6").says("Cancelled 5 tasks.")
	})
}

func TestAChangeNeverTakesMoreDeadTasksThanWereCounted(t *testing.T) {
	t.Parallel()
	from, s := miniSite(t), miniSite(t)
	from.kill(mail, "bounced", mails(2)...)
	s.kill(mail, "bounced", mails(1)...)
	target := s.page("dead").says("1 task").find(`data-target="([^"]+)"`)[0]
	// Imported tasks bear their old times of death.
	_, err := dlq.New(s.Client).Import(t.Context(), strings.NewReader(from.send(http.MethodGet, "export?queue=default", nil).body))
	must(t, err)
	for _, action := range []string{"edit", "replay", "purge"} {
		s.post(action+"?"+target, "count", "1", "patch", `{"a":1}`).conflicts("3 tasks match now")
	}
	s.post("purge?"+target, "count", "3").says("Purged 3 tasks.")
}
