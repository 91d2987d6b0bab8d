//go:build unix

package cmd_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/reboundq/rebound/internal/cmdtest"
	"github.com/reboundq/rebound/internal/redistest"
)

func TestListenServesMetricsAndProbesUntilTheWorkerHasDrained(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	proceed := make(chan struct{})
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-proceed }))
	defer service.Close()
	defer close(proceed)
	for range 2 {
		must(cmdtest.Command(t, s.URL(), "enqueue", "hook").Output())(t)
	}
	cmd := cmdtest.Command(t, s.URL(), "worker", "--http", "hook="+service.URL, "--listen", "127.0.0.1:0")
	log := bufio.NewReader(must(cmd.StderrPipe())(t))
	start(t, cmd)
	var url string
	for url == "" {
		if line := must(log.ReadString('\n'))(t); strings.Contains(line, "serving metrics") {
			url = regexp.MustCompile(`http://[\d.:]+`).FindString(line)
		}
	}
	await := func(path string, status int, text string) {
		t.Helper()
		redistest.Eventually(t, path+" to say "+text, func() bool {
			response, err := http.Get(url + path)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			return response.StatusCode == status && strings.Contains(string(must(io.ReadAll(response.Body))(t)), text)
		})
	}

	await("/readyz", http.StatusOK, "ok")
	proceed <- struct{}{}
	await("/metrics", http.StatusOK, `rebound_task_outcomes_total{kind="hook",outcome="succeeded",queue="default"} 1`)
	await("/metrics", http.StatusOK, `rebound_task_wait_seconds_count{kind="hook",queue="default"} 2`)

	for addr, want := range map[string]string{strings.TrimPrefix(url, "http://"): "address already in use", "9090": "a host and a port"} {
		out, err := cmdtest.Command(t, s.URL(), "worker", "--exec", "other=true", "--listen", addr).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("--listen %s ended with %v and %q", addr, err, out)
		}
	}

	must(cmd, cmd.Process.Signal(syscall.SIGTERM))(t)
	await("/readyz", http.StatusServiceUnavailable, "shutting down")
	await("/livez", http.StatusOK, "ok")
	proceed <- struct{}{}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}
