package dashboard

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy allows only the dashboard's own files, and nothing inline, so that
// markup could not run even if it got past the templates.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard decides which requests reach the dashboard.
type guard struct {
	Config
	origins *http.CrossOriginProtection
}

func newGuard(config Config) (*guard, error) {
	g := &guard{config, http.NewCrossOriginProtection()}
	switch {
	case (g.User == "") != (g.Password == ""):
		return nil, errors.New("dashboard: a login needs both a user and a password")
	case strings.Contains(g.User, ":"):
		return nil, errors.New("dashboard: a user name cannot hold a colon")
	case len(g.Hosts) > 0 && !g.hasLogin():
		return nil, errors.New("dashboard: a host name needs a login, since others can reach it")
	}
	g.Hosts = nil
	for _, host := range config.Hosts {
		if hostname(host) == "" || strings.ContainsAny(host, "/@*, ") {
			return nil, errors.New("dashboard: a host is one whole name such as ops.example.com, with no scheme, path or wildcard")
		}
		g.Hosts = append(g.Hosts, hostname(host))
	}
	return g, nil
}

func (g *guard) hasLogin() bool { return g.Password != "" || g.Authorize != nil }

func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")

		status, why := g.refusal(r)
		if status == 0 {
			next.ServeHTTP(w, r)
			return
		}
		if status == http.StatusUnauthorized {
			h.Set("WWW-Authenticate", `Basic realm="Rebound", charset="UTF-8"`)
		}
		http.Error(w, why, status)
	})
}

// refusal returns 0 for a request that may pass.
func (g *guard) refusal(r *http.Request) (status int, why string) {
	changes := r.Method != http.MethodGet && r.Method != http.MethodHead
	switch host := hostname(r.Host); {
	case !g.hasLogin() && !fromThisMachine(r):
		return http.StatusForbidden, "This dashboard has no login, so it answers only requests that come straight from its own machine."
	case !g.knowsHost(host):
		return http.StatusForbidden, fmt.Sprintf("This dashboard does not answer to the name %q. Give it a login, and the name in --host or Config.Hosts.", host)
	case g.Password != "" && !g.knowsPassword(r):
		return http.StatusUnauthorized, "Sign in to use this dashboard."
	case g.Authorize != nil && !g.Authorize(r):
		return http.StatusForbidden, "You are not signed in, or may not use this dashboard."
	case changes && g.ReadOnly:
		return http.StatusForbidden, "This dashboard is read-only."
	case changes && !g.sameOrigin(r):
		return http.StatusForbidden, "A change must come from the dashboard's own pages."
	}
	return 0, ""
}

// fromThisMachine refuses what a proxy on this machine passes on from elsewhere. A
// proxy shows by its headers, or by HTTP/1.0, which no browser speaks.
func fromThisMachine(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	forwarded := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"},
		func(name string) bool { return r.Header.Get(name) != "" })
	return err == nil && peer.Addr().IsLoopback() && !forwarded && r.ProtoAtLeast(1, 1)
}

// knowsHost stops a foreign page whose own name has been made to resolve to the
// dashboard's address. An IP address is nobody's name.
func (g *guard) knowsHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || g.hasLogin()
	}
	return host == "localhost" || slices.Contains(g.Hosts, host)
}

func hostname(hostport string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostport}).Hostname()), ".")
}

func (g *guard) knowsPassword(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	// Digests have one length, so the comparison's time tells nothing.
	given, wanted := sha256.Sum256([]byte(user+":"+password)), sha256.Sum256([]byte(g.User+":"+g.Password))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

// sameOrigin is stricter than net/http, which passes a request that names no origin.
func (g *guard) sameOrigin(r *http.Request) bool {
	return r.Header.Get("Origin")+r.Header.Get("Sec-Fetch-Site") != "" && g.origins.Check(r) == nil
}
