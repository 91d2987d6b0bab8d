package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/worker"
)

func TestMarkupAndEscapesAreShownAsTextOnEveryPage(t *testing.T) {
	t.Parallel()
	const (
		name = `"'><img data-ran src=x onerror=throw(1)>`
		text = "</pre></textarea></title><script data-ran>throw 1</script>\x1b[2J\u202e" + name
	)
	s := newSite(rig.New(t, redistest.Real(t)), dashboard.Config{})
	s.populate(name, text)
	pages := []string{
		"", "queue?name=" + url.QueryEscape(name), "workers", "cron", "flows", s.page("flows").find(`href="(flow\?[^"]+)"`)[0],
		"dead?error=" + url.QueryEscape(name), "task?id=" + url.QueryEscape(name), "tasks?state=retrying", "tasks?state=running",
		s.page("tasks?state=retrying").find(`href="(task\?[^"]+)"`)[0], "task?queue=x&id=" + url.QueryEscape(name),
	}
	b := newTab(s)
	b.do(chromedp.EmulateViewport(360, 740))
	for _, address := range pages {
		b.open(address)
		shown := evaluate[string](b, `document.querySelector("main").textContent`)
		if !strings.Contains(shown, name[1:]) || strings.ContainsAny(shown, "\x1b\u202e") {
			t.Errorf("%s does not show the text as it is written: %q", address, shown)
		}
		if evaluate[bool](b, `document.querySelector("[data-ran]") !== null`) {
			t.Errorf("%s made an element of the text", address)
		}
		if width := evaluate[int](b, `document.documentElement.scrollWidth`); width > 360 {
			t.Errorf("%s is %d pixels wide on a phone", address, width)
		}
	}

	// The script draws dialogs and messages, and the names must survive the trip back.
	b.open(pages[5])
	b.click("[data-open=approve]")
	b.sees("dialog[open] h2", "Approve "+name)
	b.confirm()
	b.sees("#toast", "Approved "+name)
	b.sees(".graph + .card", "approved")
	b.open("dead")
	b.click("[name=task]")
	b.click("[data-open=purge]")
	b.confirm()
	b.sees("main", "Nothing is dead")
}

func TestAnOperatorGoesFromACauseToAMendedReplay(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.kill(mail, "HTTP 503 from relay", mails(60)...)
	id := s.kill(mail, "no such mailbox", mails(2)...)[0]
	b := newTab(s)

	b.open("task?id=" + id)
	b.click("[data-open=edit]")
	b.fill("payload", `{"to": `)
	b.confirm()
	b.sees("dialog[open] .failure", "not JSON")
	b.fill("payload", `{"to": "mended"}`)
	b.confirm()
	b.sees("#payload", `"to": "mended"`)

	b.open("dead")
	b.click("#causes tbody tr:first-child a")
	b.sees("#list h2", "60 tasks")
	folder := t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	must(t, err)
	b.click("[data-open=export]")
	b.confirm()
	b.sees("#toast", "Exported 60 tasks.")
	redistest.Eventually(t, "the file is saved", func() bool {
		file, _ := os.ReadFile(filepath.Join(folder, "dead-tasks.jsonl"))
		return strings.Count(string(file), "\n") == 60
	})

	b.click("#list tbody tr:nth-child(2) [name=task]")
	b.click("[data-open=purge]")
	b.sees("dialog[open] h2", "Purge the selected task?")
	b.confirm()
	b.sees("#list h2", "59 tasks")

	// A paced replay shows its progress, and stops when told to.
	b.click("[data-open=replay]")
	b.sees("dialog[open] h2", "Replay 59 dead tasks?")
	b.fill("rate", "1")
	b.confirm()
	b.until(`/^[1-9]\d? of 59$/.test(document.querySelector("dialog[open] .progress").innerText.trim())`)
	b.click("dialog[open] [data-close]")
	b.sees("#toast", "Stopped")
	b.click("[data-open=replay]")
	b.confirm()
	b.sees("main", "No task matches")
	if got := s.Count(queue.DefaultQueue); got.Ready != 59 || got.Dead != 2 {
		t.Errorf("left %+v", got)
	}
}

func TestTheKeyboardAloneFindsATaskAndRunsIt(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.Put(mails(1, queue.ID("welcome"), queue.Delay(time.Hour))...)
	b := newTab(s)
	tabTo := func(label string) {
		for range 20 {
			if b.press(kb.Tab); evaluate[string](b, "document.activeElement.innerText") == label {
				b.press(kb.Enter)
				return
			}
		}
		t.Fatalf("Tab does not reach %q", label)
	}
	b.open("")
	// KeyEvent would type the slash even though the page has taken the key.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "/", Text: "/"})
	must(t, err)
	b.press("welcome", kb.Enter)
	b.sees("h1", "mail")
	tabTo("Run now")
	b.sees("dialog[open] h2", "Run this task now?")
	tabTo("Run now")
	b.sees(".subheading", "ready")
}

func TestALivePageFollowsTheQueueAndKeepsWhatIsTyped(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.Put(mails(1)...)
	b := newTab(s)
	b.open("queue?name=default")
	b.click("#pause button")
	b.sees("#pause", "Resume")
	b.click("[data-open=limit]")
	b.fill("concurrency", "7")
	s.Put(mails(41)...)
	b.sees(".tile.ready", "42")
	b.confirm()
	b.sees(".subheading", "concurrency 7")
	if got := s.Count(queue.DefaultQueue); !got.Paused || got.Limits.Concurrency != 7 {
		t.Errorf("the queue is %+v", got)
	}

	background := `getComputedStyle(document.body).backgroundColor`
	before := evaluate[string](b, background)
	b.click("#theme")
	b.open("cron")
	b.until(fmt.Sprintf("%s !== %q", background, before))
}

func TestALivePageSaysWhenItIsStaleAndRecovers(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	handler := newHandler(r, dashboard.Config{User: "ops", Password: "secret"})
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "no upstream", http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	// A screen on a wall often has the login in its address.
	b := newTab(site{r, strings.Replace(server.URL, "://", "://ops:secret@", 1) + "/"})
	refresh := `document.dispatchEvent(new Event("visibilitychange"))`

	b.open("")
	down.Store(true)
	evaluate[bool](b, refresh)
	b.sees("#offline", "HTTP 502")
	b.sees("main", "No queues yet")
	down.Store(false)
	r.Put(mails(1)...)
	evaluate[bool](b, refresh)
	b.sees("main", "No worker serves its 1 task")
	b.until(`document.getElementById("offline").hidden`)
}

func TestADialogWhoseCountHasGrownAsksAgain(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.Put(mails(2)...)
	s.Put(mails(3, queue.Delay(time.Hour))...)
	b := newTab(s)
	b.open("tasks")
	b.click("[data-open=cancel]")
	b.sees("dialog[open] h2", "Cancel 2 ready tasks?")
	_, err := s.RunNow(t.Context(), queue.Filter{All: true})
	must(t, err)
	b.confirm()
	b.sees("dialog[open] .failure", "Nothing was changed")
	b.sees("dialog[open] h2", "Cancel 5 ready tasks?")
	b.confirm()
	b.sees("#toast", "Cancelled 5 tasks.")
}

func TestAWideGraphOpensAtTheStepThatNeedsSomeoneAndNamesFitTheirBoxes(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	g := flow.New("long")
	g.Approval("first", 0).Then(strings.Repeat("W", 40), mails(1)[0]).Then("reconcile-the-ledgers-of-europe", mails(1)[0])
	g.Approval("last", 0).After("reconcile-the-ledgers-of-europe")
	f, err := flow.Start(t.Context(), s.Client, g)
	must(t, err)
	must(t, f.Approve(t.Context(), "first", nil))
	w := s.Worker(worker.Config{})
	worker.Handle(w, mail, func(context.Context, *worker.Job[json.RawMessage]) error { return nil })
	s.Start(w)
	redistest.Eventually(t, "the last step asks", func() bool { return strings.Contains(s.page("flow?id="+f.ID).text(), "last needs an answer") })

	b := newTab(s)
	b.do(chromedp.EmulateViewport(360, 740))
	b.open("flow?id=" + f.ID)
	b.until(`(({left, right}) => left >= 0 && right <= 360)(document.querySelector(".step.asking").getBoundingClientRect())`)
	b.until(`[...document.querySelectorAll(".step")].every((step) =>
		step.querySelector("p > :last-child").getBoundingClientRect().right < step.querySelector("rect").getBoundingClientRect().right)`)
}
