package handler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reboundq/rebound/retry"
	"github.com/reboundq/rebound/worker"
)

var (
	headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	jsonType   = []string{"application/json"}
	binaryType = []string{"application/octet-stream"}
)

type endpoint struct {
	url    *url.URL
	origin string // all of the URL that may be printed or stored
	header http.Header
	// transport is used without a Client, which would follow redirects and put
	// the whole URL in its errors.
	transport *http.Transport
}

// HTTP returns a handler that POSTs each payload to rawURL with the given extra headers.
func HTTP(rawURL string, headers map[string]string) (Func, error) {
	target, err := url.Parse(rawURL)
	if err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
		// The parser's error quotes the URL, which may hold a token.
		return nil, errors.New("the URL must be http:// or https:// and a host, with special characters percent-encoded")
	}
	e := &endpoint{
		url:    target,
		origin: target.Scheme + "://" + target.Host,
		header: http.Header{"User-Agent": {"rebound"}},
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			DisableCompression:  true,
			// Every slot keeps its connection. The worker's concurrency is the bound.
			MaxIdleConnsPerHost: math.MaxInt,
			IdleConnTimeout:     50 * time.Second,
		},
	}
	if user := target.User; user != nil {
		password, _ := user.Password()
		(&http.Request{Header: e.header}).SetBasicAuth(user.Username(), password)
	}
	for name, value := range headers {
		if !headerName.MatchString(name) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return nil, errors.New("a header's name or value holds a character that HTTP forbids")
		}
		if strings.EqualFold(name, "Idempotency-Key") {
			return nil, errors.New("the Idempotency-Key header is set for each task, and cannot be given")
		}
		e.header.Set(name, value)
	}
	return e.post, nil
}

func (e *endpoint) post(ctx context.Context, job *worker.Job[[]byte]) (Output, error) {
	resp, err := e.transport.RoundTrip(e.request(job).WithContext(ctx))
	if err != nil {
		return Output{}, fmt.Errorf("POST to %s: %w", e.origin, err)
	}
	defer resp.Body.Close()
	// The status decides the outcome. Reading a failure's body too frees its connection.
	var output Output
	if resp.ContentLength != 0 {
		body, err := io.ReadAll(io.LimitReader(resp.Body, MaxOutput+1))
		if len(body) > MaxOutput {
			body, err = body[:MaxOutput], errTooLong
		}
		output = Output{Data: body, Cut: err}
	}
	if err := retry.FromHTTP(resp); err != nil {
		return Output{}, err
	}
	return output, nil
}

func (e *endpoint) request(job *worker.Job[[]byte]) *http.Request {
	values := []string{job.IdempotencyKey, url.PathEscape(job.ID), url.PathEscape(job.Kind), strconv.Itoa(job.RetryCount)}
	header := http.Header{
		// Under its canonical spelling, this header makes net/http repeat a failed
		// request at once on every idle connection. Repeats are the policy's business.
		"idempotency-key":     values[0:1:1],
		"Rebound-Task-Id":     values[1:2:2],
		"Rebound-Kind":        values[2:3:3],
		"Rebound-Retry-Count": values[3:4:4],
		"Content-Type":        jsonType,
	}
	if job.Key != "" {
		header["Rebound-Task-Key"] = []string{url.PathEscape(job.Key)}
	}
	if tick := tick(job.Attempt); tick != "" {
		header["Rebound-Tick"] = []string{tick}
	}
	if job.Binary {
		header["Content-Type"] = binaryType
	}
	maps.Copy(header, e.header)
	req := &http.Request{Method: http.MethodPost, URL: e.url, Host: e.header.Get("Host"), Header: header}
	if payload := job.Payload; len(payload) > 0 {
		req.ContentLength = int64(len(payload))
		req.Body = io.NopCloser(bytes.NewReader(payload))
		// GetBody lets a request of which nothing was sent move to another connection.
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(payload)), nil }
	}
	return req
}

// tick is the cron tick that an attempt serves, or "".
func tick(a *worker.Attempt) string {
	if at := a.Tick(); !at.IsZero() {
		return at.Format(time.RFC3339)
	}
	return ""
}
