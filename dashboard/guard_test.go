package dashboard_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reboundq/rebound/dashboard"
	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/internal/rig"
	"github.com/reboundq/rebound/queue"
)

// The requests here never touch a network: they go straight to the handler.
func TestOnlyThoseWhoMayGetIn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	r.Put(mails(1)...)
	const afar = "192.0.2.7:5000"
	login := dashboard.Config{User: "ops", Password: "secret", Hosts: []string{"Ops.Example.com"}}
	session := dashboard.Config{Authorize: func(r *http.Request) bool { return r.Header.Get("Cookie") == "session=good" }}
	both := login
	both.Authorize = session.Authorize

	for _, c := range []struct {
		name                      string
		config                    dashboard.Config
		peer, host, login, header string
		change, old               bool
		want                      int
	}{
		{name: "this machine", want: 200},
		{name: "this machine by IPv6", peer: "[::1]:5000", host: "[::1]:8420", want: 200},
		{name: "this machine by name", host: "LOCALHOST:8420", want: 200},
		{name: "another machine", peer: afar, want: 403},
		{name: "a unix socket", peer: "@", want: 403},
		{name: "a local proxy", header: "X-Forwarded-For: 192.0.2.7", want: 403},
		{name: "a local proxy with the standard header", header: "Forwarded: for=192.0.2.7", want: 403},
		{name: "a local proxy that adds nothing", old: true, want: 403},
		{name: "a foreign name", host: "other.example", want: 403},
		{name: "a name that starts like localhost", host: "localhost.other.example", want: 403},
		{name: "an outside address passed on", host: "192.0.2.1", want: 403},

		{name: "no login given", config: login, want: 401},
		{name: "wrong password", config: login, login: "ops:wrong", want: 401},
		{name: "wrong user", config: login, login: "root:secret", want: 401},
		{name: "right login", config: login, login: "ops:secret", peer: afar, host: "ops.example.com:443", want: 200},
		{name: "right login by address", config: login, login: "ops:secret", peer: afar, host: "192.0.2.1:8420", want: 200},
		{name: "right login under a foreign name", config: login, login: "ops:secret", host: "other.example", want: 403},
		{name: "a session", config: session, peer: afar, header: "Cookie: session=good", want: 200},
		{name: "no session", config: session, want: 403},
		{name: "a password without the session", config: both, login: "ops:secret", want: 403},

		{name: "a change from its own page", change: true, header: "Sec-Fetch-Site: same-origin", want: 200},
		{name: "a change from its own origin", change: true, header: "Origin: http://127.0.0.1:8420", want: 200},
		{name: "a change from another site", change: true, header: "Sec-Fetch-Site: cross-site", want: 403},
		{name: "a change from a sibling site", change: true, header: "Sec-Fetch-Site: same-site", want: 403},
		{name: "a change from another port", change: true, header: "Origin: http://127.0.0.1:3000", want: 403},
		{name: "a change from a hidden origin", change: true, header: "Origin: null", want: 403},
		{name: "a change from nowhere", change: true, want: 403},
		{name: "a change when read-only", config: dashboard.Config{ReadOnly: true}, change: true, header: "Sec-Fetch-Site: same-origin", want: 403},
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		if c.change {
			request = httptest.NewRequest(http.MethodPost, "/pause?queue=default", nil)
		}
		request.RemoteAddr, request.Host = cmp.Or(c.peer, "127.0.0.1:5000"), cmp.Or(c.host, "127.0.0.1:8420")
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			request.Header.Set(name, value)
		}
		if user, password, ok := strings.Cut(c.login, ":"); ok {
			request.SetBasicAuth(user, password)
		}
		if c.old {
			request.ProtoMinor = 0
		}
		response := httptest.NewRecorder()
		newHandler(r, c.config).ServeHTTP(response, request)

		if response.Code != c.want {
			t.Errorf("%s: status %d, want %d", c.name, response.Code, c.want)
		}
		if paused := r.Count(queue.DefaultQueue).Paused; paused != (c.change && c.want == 200) {
			t.Errorf("%s: paused is %t", c.name, paused)
		}
		policy := response.Header().Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", c.name, policy)
		}
		must(t, r.Resume(t.Context(), queue.DefaultQueue))
	}
}

func TestASettingThatWouldBeUnsafeIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, redistest.Mini(t))
	for want, config := range map[string]dashboard.Config{
		"both a user and a password": {User: "ops"},
		"needs a login":              {Hosts: []string{"ops.example.com"}},
		"wildcard":                   {User: "ops", Password: "secret", Hosts: []string{"*"}},
		"no scheme":                  {User: "ops", Password: "secret", Hosts: []string{"https://ops.example.com"}},
	} {
		if _, err := dashboard.New(r.Client, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestNoGetChangesAnything(t *testing.T) {
	t.Parallel()
	s := miniSite(t)
	for _, action := range []string{"replay", "edit", "purge", "cancel", "run-now", "pause", "resume", "limit", "approve", "reject", "cancel-flow"} {
		s.page(action + "?queue=default").is(http.StatusMethodNotAllowed)
	}
}

func TestReadOnlyShowsNoControlThatChanges(t *testing.T) {
	t.Parallel()
	s := newSite(rig.New(t, redistest.Mini(t)), dashboard.Config{ReadOnly: true})
	s.populate("shop", "out of stock")
	for address, page := range s.crawl() {
		page.is(http.StatusOK)
		for _, control := range page.find(`(?:data-open="|<form[^>]* method=")([\w-]+)`) {
			if control != "export" && control != "get" {
				t.Errorf("%s has the control %q", address, control)
			}
		}
	}
}
