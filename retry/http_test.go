package retry_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/retry"
)

func TestStatusDecidesTheOutcome(t *testing.T) {
	t.Parallel()
	for want, statuses := range map[string][]int{
		"done":  {200, 202, 204},
		"retry": {408, 425, 429, 500, 502, 503, 504, 599},
		"dead":  {101, 301, 304, 307, 400, 401, 403, 404, 422, 501, 600},
	} {
		for _, status := range statuses {
			got := "done"
			if err := retry.FromHTTP(&http.Response{StatusCode: status}); retry.Classify(err).Permanent {
				got = "dead"
			} else if err != nil {
				got = "retry"
			}
			if got != want {
				t.Errorf("%d: %s, want %s", status, got, want)
			}
		}
	}
	if retry.FromHTTP(nil) == nil {
		t.Error("no response is a success")
	}
}

func TestRetryAfterIsAFloorOfAtMostADay(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]time.Duration{
		"60":                            time.Minute,
		"90000":                         24 * time.Hour,
		"99999999999999999999999":       24 * time.Hour,
		"Mon, 02 Jan 2006 15:06:05 GMT": 2 * time.Minute,
		"Mon, 02 Jan 2006 15:00:00 GMT": 0,
		"Fri, 31 Dec 9999 23:59:59 GMT": 24 * time.Hour,
		"-5":                            0,
		"soon":                          0,
	} {
		header := http.Header{"Retry-After": {value}, "Date": {"Mon, 02 Jan 2006 15:04:05 GMT"}}
		err := retry.FromHTTP(&http.Response{StatusCode: http.StatusTooManyRequests, Header: header})
		advice := retry.Classify(err)
		if err == nil || advice != (retry.Advice{Wait: want}) {
			t.Errorf("Retry-After %q: %v, %+v, want a wait of %v", value, err, advice, want)
		}
		if d := (retry.Policy{MaxInterval: time.Second}).Wait(0, advice); d < want {
			t.Errorf("Retry-After %q waits only %v", value, d)
		}
	}
}

func TestALostBodyIsNoSuccessAndNoErrorHoldsTheURLsSecrets(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first, rest, _ := strings.Cut(r.URL.Query().Get("answers"), ",")
		status, _ := strconv.Atoi(first)
		w.Header().Set("Location", "/secret?token=secret&answers="+rest)
		http.Error(w, r.URL.String(), status)
	}))
	defer server.Close()
	for _, c := range []struct{ method, answers, want string }{
		{"POST", "302,200", "HTTP 302 Found from " + server.URL + " turned the POST into a GET"},
		{"PUT", "307,303,308,200", "turned the PUT into a GET"},
		{"POST", "404", "HTTP 404 Not Found from " + server.URL},
		{"POST", "307,200", ""},
		{"GET", "302,200", ""},
	} {
		target := strings.Replace(server.URL, "//", "//user:secret@", 1) + "/secret?token=secret&answers=" + c.answers
		req, err := http.NewRequestWithContext(t.Context(), c.method, target, strings.NewReader("{}"))
		if err != nil {
			t.Fatal(err)
		}
		resp, err := server.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
		err = retry.FromHTTP(resp)
		if c.want == "" && err == nil {
			continue
		}
		if c.want == "" || !retry.Classify(err).Permanent || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
