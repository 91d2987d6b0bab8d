package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

// startFlakyService fails its first two requests, and calls done when it has
// received the given number of distinct events.
func startFlakyService(events int, done func()) *httptest.Server {
	var (
		mu       sync.Mutex
		requests int
		received = map[string]bool{}
	)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		event, err := io.ReadAll(r.Body)
		key := r.Header.Get("Idempotency-Key")
		mu.Lock()
		defer mu.Unlock()
		switch requests++; {
		case requests == 1 || err != nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		case requests == 2:
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		case !received[key]:
			received[key] = true
			fmt.Printf("received %s\n", event)
			if len(received) == events {
				done()
			}
		}
	}))
}
