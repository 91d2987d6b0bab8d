package cmdtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// service is what scripts point --http at. It echoes each request's body.
//
//	/status/CODE[?retry-after=VALUE]  answers CODE
//	/flaky                            answers 503 until the script makes a file named "healthy"
//	any other path                    answers 200
//
// Each request adds a line to requests.log in the script's directory:
//
//	PATH retry=COUNT key=IDEMPOTENCY-KEY auth=AUTHORIZATION BODY
type service struct {
	dir string
	log *os.File
}

func serve(t testing.TB, dir string) (url string) {
	log, err := os.OpenFile(filepath.Join(dir, "requests.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(service{dir, log})
	t.Cleanup(func() {
		server.Close()
		log.Close()
	})
	return server.URL
}

func (s service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut body shows in the log
	fmt.Fprintf(s.log, "%s retry=%s key=%s auth=%s %s\n", r.URL.Path,
		r.Header.Get("Rebound-Retry-Count"), r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization"), body)
	status := http.StatusOK
	if code, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/status/")); err == nil {
		status = code
	}
	if _, err := os.Stat(filepath.Join(s.dir, "healthy")); err != nil && r.URL.Path == "/flaky" {
		status = http.StatusServiceUnavailable
	}
	if wait := r.URL.Query().Get("retry-after"); wait != "" {
		w.Header().Set("Retry-After", wait)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller may have gone
}
