package handler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

func newJob(payload string) *worker.Job[[]byte] {
	return &worker.Job[[]byte]{
		Attempt: &worker.Attempt{ID: "id\r\n$(exit 9)", Kind: "mail", Queue: "q", IdempotencyKey: "key", RetryCount: 2, MaxRetries: 5},
		Payload: []byte(payload),
	}
}

// serveHTTP returns a handler whose URL has a secret in every part that may hold one.
func serveHTTP(t testing.TB, serve http.HandlerFunc) (post Func, server *httptest.Server, connections *atomic.Int64) {
	t.Helper()
	server, connections = httptest.NewUnstartedServer(serve), &atomic.Int64{}
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	post, err := HTTP(strings.Replace(server.URL, "//", "//user:secret@", 1)+"/secret?token=secret", map[string]string{"x-team": "mail"})
	if err != nil {
		t.Fatal(err)
	}
	return post, server, connections
}

func TestARequestCarriesTheTaskAndItsResponseIsTheOutput(t *testing.T) {
	t.Parallel()
	post, _, _ := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		fmt.Fprint(w, r.Method, " ", r.URL, " ", user, ":", password, " ", string(body))
		for _, name := range []string{"Content-Type", "Idempotency-Key", "Rebound-Task-Id", "Rebound-Kind", "Rebound-Retry-Count", "X-Team"} {
			fmt.Fprint(w, " ", r.Header.Get(name))
		}
	})
	output, err := post(t.Context(), newJob(`{"n": 1.0}`))
	want := `POST /secret?token=secret user:secret {"n": 1.0} application/json key id%0D%0A$%28exit%209%29 mail 2 mail`
	if err != nil || string(output.Data) != want || output.Cut != nil {
		t.Errorf("got %q, %v; want %q", output.Data, err, want)
	}
}

func TestARedirectIsPermanentAndNotFollowed(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	post, _, _ := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	if _, err := post(t.Context(), newJob("{}")); !retry.Classify(err).Permanent || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestNoErrorHoldsTheSecretsOfTheURL(t *testing.T) {
	t.Parallel()
	post, server, _ := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot POST "+r.URL.String(), http.StatusBadGateway)
	})
	_, status := post(t.Context(), newJob("{}"))
	server.Close()
	_, network := post(t.Context(), newJob("{}"))
	_, malformed := HTTP("http://user:secret@host:port/secret", nil)
	for _, err := range []error{status, network, malformed} {
		if err == nil || strings.Contains(err.Error(), "secret") || retry.Classify(err).Permanent {
			t.Errorf("got %v, want a retryable error without the secret", err)
		}
	}
}

func TestAnAttemptIsOneRequestEvenIfItsConnectionBreaks(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	post, _, _ := serveHTTP(t, func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
	})
	_, first := post(t.Context(), newJob("{}"))
	_, second := post(t.Context(), newJob("{}"))
	if first != nil || second == nil || requests.Load() != 2 {
		t.Errorf("got %v and %v after %d requests", first, second, requests.Load())
	}
}

func TestEverySlotKeepsItsConnectionThroughFailures(t *testing.T) {
	t.Parallel()
	const slots = 20
	var together sync.WaitGroup
	post, _, connections := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		together.Done()
		together.Wait()
		http.Error(w, "busy", http.StatusServiceUnavailable)
	})
	for range 3 {
		var round sync.WaitGroup
		together.Add(slots)
		for range slots {
			round.Go(func() { _, _ = post(t.Context(), newJob("{}")) })
		}
		round.Wait()
	}
	// Without reuse each round would open as many again.
	if got := connections.Load(); got >= 2*slots {
		t.Errorf("%d connections for %d slots", got, slots)
	}
}

func TestAnEndlessResponseIsCut(t *testing.T) {
	t.Parallel()
	post, _, _ := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 64<<10))
		}
	})
	if output, err := post(t.Context(), newJob("{}")); err != nil || !errors.Is(output.Cut, errTooLong) || len(output.Data) != MaxOutput {
		t.Errorf("got %d bytes, cut: %v, %v", len(output.Data), output.Cut, err)
	}
}

func BenchmarkHTTP(b *testing.B) {
	post, server, _ := serveHTTP(b, func(http.ResponseWriter, *http.Request) {})
	job := newJob(strings.Repeat("1", 100))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	for name, send := range map[string]func() error{
		"handler": func() error {
			_, err := post(context.Background(), job)
			return err
		},
		"bare": func() error {
			resp, err := client.Post(server.URL, "application/json", bytes.NewReader(job.Payload))
			if err != nil {
				return err
			}
			return resp.Body.Close()
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(25)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := send(); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
