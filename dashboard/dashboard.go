package dashboard

import (
	"errors"
	"net/http"
	"path"
	"strings"

	"go.uber.org/zap"

	"github.com/reboundq/rebound/dlq"
	"github.com/reboundq/rebound/internal/logging"
	"github.com/reboundq/rebound/queue"
)

// Config says who may use the dashboard. The zero value lets in only requests that
// come straight from the same machine.
type Config struct {
	// User and Password are a login, by HTTP basic authentication. Serve it over
	// TLS, since a browser sends the password with every request.
	User, Password string
	// Authorize is a login of the application's own, such as a look at its session
	// cookie. It sees every request. With a Password as well, both must pass.
	Authorize func(*http.Request) bool
	// Hosts are the names under which browsers reach the dashboard, such as
	// ops.example.com. They need a login. localhost and IP addresses need no entry.
	Hosts []string
	// ReadOnly hides every control and refuses every change.
	ReadOnly bool
	// Logger gets a line for each change, and a warning for each that fails. The
	// default writes the warnings to standard error.
	Logger *zap.Logger
}

type server struct {
	queue    *queue.Client
	dead     *dlq.Client
	log      *zap.Logger
	readOnly bool
	views    views
	// routes are by the last segment of the path.
	routes map[string]route
}

type route struct {
	method string
	serve  http.HandlerFunc
}

// New returns the dashboard of q's queues. Mount it at any path that ends in a
// slash, with or without [http.StripPrefix].
func New(q *queue.Client, config Config) (http.Handler, error) {
	if q == nil {
		return nil, errors.New("dashboard: the queue client is nil")
	}
	g, err := newGuard(config)
	if err != nil {
		return nil, err
	}
	s := &server{queue: q, dead: dlq.New(q), log: logging.OrDefault(config.Logger), readOnly: config.ReadOnly}
	if s.views, err = parseViews(q.Now); err != nil {
		return nil, err
	}
	s.routes = map[string]route{
		"":        s.page("overview", s.overview),
		"queue":   s.page("queue", s.queuePage),
		"workers": s.page("workers", s.workers),
		"tasks":   s.page("tasks", s.tasks),
		"task":    s.page("task", s.task),
		"cron":    s.page("cron", s.cron),
		"flows":   s.page("flows", s.flows),
		"flow":    s.page("flow", s.flow),
		"dead":    s.page("dead", s.deadLetters),

		"payload": {http.MethodGet, s.payload},
		"export":  {http.MethodGet, s.export},

		"replay":      s.action(s.replay),
		"edit":        s.action(s.edit),
		"purge":       s.action(s.purge),
		"cancel":      s.action(s.cancel),
		"run-now":     s.action(s.runNow),
		"pause":       s.action(s.pause),
		"resume":      s.action(s.resume),
		"limit":       s.action(s.limit),
		"approve":     s.action(s.approve),
		"reject":      s.action(s.reject),
		"cancel-flow": s.action(s.cancelFlow),
	}
	return g.protect(s), addAssets(s.routes)
}

// ServeHTTP routes by the last segment of the path alone. All pages are siblings
// and all links relative, so the handler need not know where it is mounted.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path == "" && !strings.HasSuffix(asked, "/") {
		// StripPrefix took the whole path, and relative links need its slash.
		w.Header().Set("Location", "./"+path.Base(asked)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	_, name := path.Split(r.URL.Path)
	route, found := s.routes[name]
	switch {
	case !found:
		s.page("missing", func(*request) (any, error) { return nil, errNoPage }).serve(w, r)
	case r.Method == route.method, r.Method == http.MethodHead && route.method == http.MethodGet:
		route.serve(w, r)
	default:
		w.Header().Set("Allow", route.method)
		http.Error(w, "This address takes only "+route.method+".", http.StatusMethodNotAllowed)
	}
}
