package dashboard_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
)

func TestEveryLinkWorksAndStaysUnderTheMount(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		s.populate("shop/eu & us?", "out of stock")
		reached := map[string]bool{}
		for address, page := range s.crawl() {
			page.is(http.StatusOK)
			name, _, _ := strings.Cut(address, "?")
			if reached[name] = true; name != "./" && strings.ContainsAny(name, ":/") {
				t.Errorf("the link %q is not to a sibling", address)
			}
		}
		for _, name := range []string{"queue", "workers", "tasks", "task", "payload", "dead", "cron", "flows", "flow", "actions.js"} {
			if !reached[name] {
				t.Errorf("no link leads to %s, only to %s", name, slices.Sorted(maps.Keys(reached)))
			}
		}
	})
}

func TestItMountsUnderAnyPath(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	handler := newHandler(r, dashboard.Config{})
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.Handle("/dead/tasks/", handler)
	mux.Handle("/stripped/", http.StripPrefix("/stripped", handler))
	mux.Handle("/stripped", http.StripPrefix("/stripped", handler))
	mux.Handle("/slash/", http.StripPrefix("/slash/", handler))
	server := httptest.NewServer(mux)
	defer server.Close()
	for _, path := range []string{"/", "/dead/tasks/", "/stripped/", "/slash/"} {
		s := site{r, server.URL + path}
		s.page("").says("No queues yet")
		s.page("dead").says("Nothing is dead")
		s.page("theme.css").is(http.StatusOK)
	}
	response, err := server.Client().Get(server.URL + "/stripped")
	must(t, err)
	defer response.Body.Close()
	if got := response.Request.URL.Path; got != "/stripped/" {
		t.Errorf("without its slash the address leads to %s, where relative links break", got)
	}
}

func TestTheOverviewSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		must(t, s.Pause(t.Context(), "calm"))
		must(t, s.Resume(t.Context(), "calm"))
		s.page("").says("All is well")
		s.populate("shop", "out of stock")
		s.page("").says("3 things need attention", "shop 1 task went dead in the last hour", "shop 1 breaker open",
			"shop.idle No worker serves its 1 task", "shop.hangs", "Deaths died per minute 1 went dead")
		s.page("?range=day").says("died per 20 minutes 1 went dead")
		s.post("purge?queue=shop").says("Purged 1 task.")
		s.page("").says("2 things need attention")
	})
}

func TestATaskShowsItsAttemptsThroughAReplay(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	id := s.kill(mail, "first trouble", mail.Task([]byte(`{"account":9007199254740993}`)))[0]
	s.post("replay?id=" + id).says("Replayed 1 task.")
	s.kill(mail, "second trouble", mails(1)...)
	text := s.page("task?id=" + id).says(`"account": 9007199254740993`).text()
	for _, next := range []string{"Dead permanent", "Attempt 1 failed", "second trouble", "Replayed", "Attempt 1 failed", "first trouble", "Enqueued"} {
		var found bool
		if _, text, found = strings.Cut(text, next); !found {
			t.Fatalf("%q is missing from the timeline, or out of order", next)
		}
	}
}

func TestALargeOrBinaryPayloadIsADownloadAndNotEditable(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	large := `"` + strings.Repeat("x", 1<<20) + `"`
	id := s.kill(mail, "too large", mail.Task([]byte(large)))[0]
	if page := s.page("task?id=" + id).says("This is only its start"); len(page.body) > 1<<19 || strings.Contains(page.body, "<textarea") {
		t.Errorf("the page has %d bytes, or an editor that would save half a payload", len(page.body))
	}
	if download := s.page("payload?id=" + id); download.body != large || !strings.HasPrefix(download.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the download has %d bytes and the headers %v", len(download.body), download.header)
	}
	id = s.Put(queue.NewKind[[]byte]("raw").Task([]byte{0, 0xff}))[0]
	s.page("task?id=" + id).says("00 ff")
}

func TestPagingShowsEachTaskOnce(t *testing.T) {
	t.Parallel()
	eachSite(t, func(t *testing.T, s site) {
		s.kill(mail, "bounced", mails(120)...)
		s.Put(mails(120)...)
		for _, first := range []string{"dead?kind=mail", "tasks?kind=mail"} {
			var listed []string
			for next := []string{first}; next != nil; {
				page := s.page(next[0])
				listed, next = append(listed, page.find(`name="task" value="([^"]+)"`)...), page.find(`rel="next" href="([^"]+)"`)
			}
			slices.Sort(listed)
			if all, distinct := len(listed), len(slices.Compact(listed)); all != 120 || distinct != 120 {
				t.Errorf("%s lists %d tasks, %d of them distinct", first, all, distinct)
			}
		}
	})
}

func TestABadAddressGetsAPageThatNamesTheCause(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.page("nothing").is(http.StatusNotFound).says("no such page")
	s.page("task?id=gone").is(http.StatusNotFound).says("deleted when it succeeds")
	s.page("queue?name=typo").is(http.StatusNotFound).says(`named "typo"`)
	s.page("flow?id=gone").is(http.StatusNotFound)
	s.page("tasks?state=asleep").is(http.StatusBadRequest).says(`"asleep"`)
	s.page("dead?where=customer").says("Bad filter", "customer")
	s.page("dead?kind=nothing").says("No task matches")
}

func TestASlowPartDoesNotHoldUpItsPage(t *testing.T) {
	t.Parallel()
	server := redistest.Mini(t)
	proxy := redistest.NewProxy(t, server)
	direct := newSite(rig.New(t, server), dashboard.Config{})
	direct.kill(mail, "bounced", mails(3)...)
	q, err := queue.Open(t.Context(), proxy.URL())
	must(t, err)
	defer q.Close()
	s := newSite(&rig.Rig{Client: q, T: t}, dashboard.Config{})

	proxy.Delay(80 * time.Millisecond)
	if page := s.send(http.MethodGet, "dead", nil).is(http.StatusOK).says("Loading"); !strings.Contains(page.body, "data-pending") {
		t.Error("the page does not tell the browser to come back")
	}
	s.page("dead").says("3 tasks", "bounced")
	t.Run("the browser loads it", func(t *testing.T) {
		b := newTab(site{&rig.Rig{Client: q, T: t}, s.url})
		b.open("dead")
		b.sees("#causes", "bounced")
		b.click("[data-open=purge]")
		b.sees("dialog[open] h2", "Purge 3 dead tasks?")
	})
}

func TestAnOutageGetsAPageThatTriesAgain(t *testing.T) {
	t.Parallel()
	server := redistest.Real(t, "--requirepass", "hunter2")
	s := newSite(rig.New(t, server), dashboard.Config{})
	server.Kill()
	page := s.page("").is(http.StatusServiceUnavailable).says("The queues cannot be read", server.Addr())
	if !strings.Contains(page.body, "data-live") || strings.Contains(page.body, "hunter2") {
		t.Errorf("the page does not refresh, or shows the password: %s", page.body)
	}
	server.Start()
	s.page("").is(http.StatusOK)
}

func TestAnIDInSeveralQueuesLeadsToEach(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.Put(mails(1, queue.In("other"))...)
	for _, name := range []string{"a", "b & c"} {
		s.Put(mail.Task([]byte(`"in `+name+`"`), queue.In(name), queue.ID("twin")))
		g := flow.New("in " + name).ID("pair")
		g.Step("send", mails(1, queue.In(name))[0])
		_, err := flow.Start(t.Context(), s.Client, g)
		must(t, err)
	}
	for _, address := range []string{"task?id=twin", "flow?id=pair"} {
		links := s.page(address).is(http.StatusMultipleChoices).find(`href="((?:task|flow)\?[^"]+)"`)
		if len(links) != 2 {
			t.Fatalf("%s leads to %q", address, links)
		}
		s.page(links[0]).is(http.StatusOK).says("in a")
		s.page(links[1]).is(http.StatusOK).says("in b & c")
	}
}

func TestEveryConditionOfAFilterShowsAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	s.kill(mail, "bounced", mails(1)...)
	for address, want := range map[string][]string{
		"dead?cause=0123abcd&kind=mail":                {"dead?kind=mail"},
		"dead?since=1h&reason=permanent&queue=default": nil,
		"dead?since=2h&until=1m":                       {"dead?until=1m", "dead?since=2h"},
		"dead?kind=mail&kind=fax":                      {"dead?kind=mail"},
		"dead?queue=typo":                              {"dead"},
		"tasks?state=retrying&since=1h&id=x":           {"tasks?since=1h&state=retrying", "tasks?id=x&state=retrying"},
	} {
		if got := s.page(address).find(`class="chip" href="([^"]+)"`); !slices.Equal(got, want) {
			t.Errorf("%s offers %q, want %q", address, got, want)
		}
	}
	s.page("dead?cause=0123abcd").says("cause 0123abcd")
}

func TestATaskBelongsToThePageThatListsIt(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	dead := s.kill(mail, "bounced", mails(1)...)[0]
	for id, want := range map[string]string{dead: "dead", s.Put(mails(1)...)[0]: "tasks", "gone": "tasks"} {
		if got := s.page("task?id=" + id).find(`href="([^"]+)" aria-current="page"`); !slices.Equal(got, []string{want}) {
			t.Errorf("the navigation marks %q, want %s", got, want)
		}
	}
}
