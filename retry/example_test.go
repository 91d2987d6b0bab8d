package retry_test

import (
	"fmt"
	"net/http"
	"time"

	"github.com/reboundq/rebound/retry"
)

func ExamplePolicy() {
	policy := retry.Policy{Initial: time.Second, MaxInterval: time.Minute, Jitter: retry.None}
	for n := range 8 {
		fmt.Print(policy.Delay(n).Seconds(), " ")
	}
	// Output: 1 2 4 8 16 32 60 60
}

// A handler that finds its input not ready comes back later, and uses no retry.
func ExampleSnooze() {
	handle := func(status string) error {
		if status == "rendering" {
			return retry.Snooze(time.Minute)
		}
		return nil
	}
	advice := retry.Classify(handle("rendering"))
	fmt.Println(advice.Snooze, advice.Wait)
	// Output: true 1m0s
}

func ExampleFromHTTP() {
	resp := &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"60"}}}
	err := retry.FromHTTP(resp)
	fmt.Println(err, "- wait at least", retry.Classify(err).Wait)
	// Output: HTTP 429 Too Many Requests - wait at least 1m0s
}
