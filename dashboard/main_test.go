package dashboard_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/flow"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func TestMain(m *testing.M) {
	code := m.Run()
	closeBrowser()
	os.Exit(code)
}

// mount is where tests put the dashboard, so that an absolute link breaks.
const mount = "/admin/queues/"

var mail = queue.NewKind[json.RawMessage]("mail")

// site is a dashboard on a server of its own.
type site struct {
	*rig.Rig
	url string
}

func newSite(r *rig.Rig, config dashboard.Config) site {
	mux := http.NewServeMux()
	mux.Handle(mount, newHandler(r, config))
	server := httptest.NewServer(mux)
	r.T.Cleanup(server.Close)
	return site{r, server.URL + mount}
}

func newHandler(r *rig.Rig, config dashboard.Config) http.Handler {
	config.Logger = zap.NewNop()
	handler, err := dashboard.New(r.Client, config)
	must(r.T, err)
	return handler
}

func miniSite(t *testing.T) site { return newSite(rig.New(t, redistest.Mini(t)), dashboard.Config{}) }

func eachSite(t *testing.T, test func(*testing.T, site)) {
	rig.Each(t, func(t *testing.T, r *rig.Rig) { test(t, newSite(r, dashboard.Config{})) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (s site) send(method, address string, form url.Values) answer {
	s.T.Helper()
	request, err := http.NewRequestWithContext(s.T.Context(), method, s.url+address, strings.NewReader(form.Encode()))
	must(s.T, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Sec-Fetch-Site", "same-origin")
	response, err := http.DefaultClient.Do(request)
	must(s.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(s.T, err)
	return answer{s.T, response.StatusCode, response.Header, string(body)}
}

// page gets a page with all of its parts, however slow the machine is.
func (s site) page(address string) answer {
	s.T.Helper()
	address, _, _ = strings.Cut(address, "#")
	if !strings.Contains(address, "?") {
		address += "?"
	}
	return s.send(http.MethodGet, address+"&wait", nil)
}

func (s site) post(address string, pairs ...string) answer {
	s.T.Helper()
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Add(pairs[i], pairs[i+1])
	}
	return s.send(http.MethodPost, address, form)
}

var markup = regexp.MustCompile(`(<[^>]*>|\s)+`)

// text is what a person would read, with single spaces.
func (a answer) text() string { return html.UnescapeString(markup.ReplaceAllString(a.body, " ")) }

func (a answer) says(phrases ...string) answer {
	a.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(a.text(), phrase) {
			a.t.Errorf("HTTP %d does not say %q: %s", a.status, phrase, a.text())
		}
	}
	return a
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Errorf("status %d, want %d: %s", a.status, status, a.text())
	}
	return a
}

// refused does not go by the status alone, since a slow change has sent 200 by then.
func (a answer) refused() {
	a.t.Helper()
	if a.status != http.StatusBadRequest {
		a.says(`"error"`)
	}
}

// conflicts allows for a slow change too, which has sent 200 and a line of progress.
func (a answer) conflicts(phrase string) {
	a.t.Helper()
	if a.says(phrase); strings.Count(a.body, "\n") == 1 {
		a.is(http.StatusConflict)
	}
}

// find returns the first group of each match in the HTML.
func (a answer) find(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(a.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// kill runs tasks of a kind until all are dead with the error text.
func (s site) kill(kind queue.Kind[json.RawMessage], text string, tasks ...queue.Task) []string {
	s.T.Helper()
	ids := s.Put(tasks...)
	w := s.Worker(worker.Config{Queues: []worker.Queue{{Name: tasks[0].Queue()}}})
	worker.Handle(w, kind, func(context.Context, *worker.Job[json.RawMessage]) error { return retry.Permanent(errors.New(text)) })
	stop := s.Start(w)
	redistest.Eventually(s.T, "the tasks are dead", func() bool {
		stats := s.Count(tasks[0].Queue())
		return stats.Ready+stats.Running == 0
	})
	must(s.T, stop())
	return ids
}

func mails(n int, opts ...queue.Option) (tasks []queue.Task) {
	for i := range n {
		tasks = append(tasks, mail.Task(fmt.Appendf(nil, `{"n":%d}`, i), opts...))
	}
	return tasks
}

// ask starts a flow whose first step is an approval, which a task follows.
func (s site) ask(name, approval string, then queue.Task) *flow.Flow {
	s.T.Helper()
	g := flow.New(name)
	g.Approval(approval, redistest.Patience*10)
	g.Step("send", then).After(approval)
	f, err := flow.Start(s.T.Context(), s.Client, g)
	must(s.T, err)
	return f
}
