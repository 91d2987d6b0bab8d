package retry

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxRetryAfter bounds how long another party's header can park a task.
const maxRetryAfter = 24 * time.Hour

// FromHTTP turns a response into a handler's outcome. A 2xx status is nil.
// 408, 425, 429 and every 5xx but 501 are retried, no sooner than a
// Retry-After header says, up to 24 h. Any other status is [Permanent], and so
// is a redirect that turned the request into a GET, which drops its body.
//
// The error names the status and the host. It holds neither the URL's path and
// query, which may be a secret, nor the response's body, which may echo them.
// The caller still closes the body.
func FromHTTP(resp *http.Response) error {
	if resp == nil {
		return errors.New("no HTTP response")
	}
	if redirect := lossyRedirect(resp); redirect != nil { //nolint:bodyclose // The client has closed it.
		return Permanent(fmt.Errorf("%s turned the %s into a GET, which drops its body; use the address that it redirects to",
			describe(redirect), redirect.Request.Method))
	}
	if resp.StatusCode/100 == 2 {
		return nil
	}
	err := errors.New(describe(resp))
	if !retryable(resp.StatusCode) {
		return Permanent(err)
	}
	if wait := retryAfter(resp.Header); wait > 0 {
		return After(wait, err)
	}
	return err
}

func retryable(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	default:
		return status/100 == 5 && status != http.StatusNotImplemented
	}
}

// lossyRedirect returns the redirect on the way to resp, if any, at which the
// client changed the method.
func lossyRedirect(resp *http.Response) *http.Response {
	for req := resp.Request; req != nil && req.Response != nil; req = req.Response.Request {
		before := req.Response.Request
		if before != nil && before.Method != "" && before.Method != req.Method {
			return req.Response
		}
	}
	return nil
}

func describe(resp *http.Response) string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if req := resp.Request; req != nil && req.URL != nil && req.URL.Host != "" {
		text += " from " + req.URL.Scheme + "://" + req.URL.Host
	}
	return text
}

// retryAfter returns 0 or less for a header that is missing, malformed or past.
func retryAfter(h http.Header) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter) // It has 32 bits at most.
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The date is on the server's clock, so it is measured from the server's now.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(at.Sub(now), maxRetryAfter)
}
