package cause

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var folds = map[string]string{
	"":                                       "",
	"dial tcp 10.0.0.7:5432: i/o timeout":    "dial tcp *: i/o timeout",
	"dial tcp [fe80::abcd]:443: i/o timeout": "dial tcp *: i/o timeout",
	"read tcp 10.0.0.1:51234->10.0.0.2:80: connection reset":  "read tcp *: connection reset",
	"lookup hooks.example.com on 10.0.0.2:53: no such host":   "lookup * on *: no such host",
	`Post "https://a.example/x?y=z": EOF`:                     `Post "*": EOF`,
	"HTTP 503 Service Unavailable from http://127.0.0.1:8080": "HTTP 503 Service Unavailable from *",
	"HTTP 404 for order 503":                                  "HTTP 404 for order *",
	"HTTP/1.1 502":                                            "HTTP/1.1 502",
	"upstream said 429 Too Many Requests":                     "upstream said 429 Too Many Requests",
	`{"status":404,"id":17}`:                                  `{"status":404,"id":*}`,
	"status:404":                                              "status:404",
	"api returned 503":                                        "api returned 503",
	"query returned 503 rows":                                 "query returned * rows",
	"exit status 3: line 12":                                  "exit status 3: line *",
	"duplicate key (SQLSTATE 23505)":                          "duplicate key (SQLSTATE 23505)",
	"zip code 94107 is unknown":                               "zip code * is unknown",
	"no mailbox ann.lee+x@example.com.":                       "no mailbox *.",
	"order-1234 of cus_NffrFeUfNVxHib is gone":                "order-* of * is gone",
	"ids [1, 2, 3] failed after 1.5µs, balance -3":            "ids [*] failed after *, balance *",
	"expired Mon, 02 Jan 2006 15:04:05 GMT":                   "expired *",
	"x509: AccessDeniedException in email.send":               "x509: AccessDeniedException in email.send",
	"用户123不存在":                                                "用户*不存在",
	"a\r\n\t b \n":                                            "a b",
	"panic: boom\n\ngoroutine 7 [running]:\nmain.f(0xc000)":   "panic: boom",
}

func TestVariablePartsFoldAndTheRestStays(t *testing.T) {
	t.Parallel()
	for text, want := range folds {
		if got := Fold(text); got != want {
			t.Errorf("Fold(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTimeoutsToDifferentPortsAreOneCause(t *testing.T) {
	t.Parallel()
	want := ID("dial tcp 10.0.0.1:1: i/o timeout")
	for i := range 100_000 {
		if text := fmt.Sprintf("dial tcp 10.0.%d.1:%d: i/o timeout", i>>16, i&0xffff); ID(text) != want {
			t.Fatalf("%q is a cause of its own", text)
		}
	}
}

func TestEachStatusIsItsOwnCause(t *testing.T) {
	t.Parallel()
	for _, format := range []string{
		"HTTP %d", "http %d from x", "unexpected status %d", "status code: %d", "StatusCode=%d", "HTTP%d",
		"curl: (22) The requested URL returned error: %d", "HTTP error %d", "googleapi: Error %d: no", "API error (%d)",
		"responded with %d", "status code was %d", "httpStatus=%d", "resp.StatusCode=%d", "response_code=%d",
		"want 200, got %d", "upstream sent a %d response", "request failed with %d after 3 tries",
	} {
		if ID(fmt.Sprintf(format, 404)) == ID(fmt.Sprintf(format, 503)) {
			t.Errorf("404 and 503 are one cause in %q", format)
		}
	}
}

func TestAnyIDNumberAddressOrTimeFoldsAlike(t *testing.T) {
	t.Parallel()
	moment := rapid.Custom(func(t *rapid.T) string {
		layout := rapid.SampledFrom([]string{time.RFC3339Nano, time.RFC1123, time.UnixDate, time.DateTime, time.Kitchen}).Draw(t, "layout")
		return time.Unix(rapid.Int64Range(0, 4e9).Draw(t, "s"), 0).UTC().Format(layout)
	})
	variable := rapid.OneOf(
		moment,
		rapid.Map(rapid.Int64(), func(n int64) string { return fmt.Sprint(n) }),
		rapid.Map(rapid.Int64(), func(n int64) string { return time.Duration(n).String() }),
		rapid.StringMatching(`[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}`),
		rapid.StringMatching(`[0-9a-f]{8,40}`),
		rapid.StringMatching(`[a-z]{1,8}@[a-z]{1,8}\.[a-z]{2,3}`),
		rapid.StringMatching(`https://[a-z]{1,8}\.[a-z]{2}/[a-z/]{0,9}`),
		rapid.StringMatching(`[a-z]{1,8}\.[a-z]{1,8}:[0-9]{1,5}`),
	)
	rapid.Check(t, func(t *rapid.T) {
		text := "cannot use " + variable.Draw(t, "part") + ": refused"
		if got := Fold(text); got != "cannot use *: refused" {
			t.Fatalf("Fold(%q) = %q", text, got)
		}
	})
}

func TestNearlyAllRandomTokensFold(t *testing.T) {
	t.Parallel()
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	random, missed := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		token := []byte("ch_")
		for range 24 {
			token = append(token, alphabet[random.IntN(len(alphabet))])
		}
		if Fold(string(token)) != "*" {
			missed++
		}
	}
	if missed > 20 {
		t.Errorf("%d of 10,000 random tokens did not fold", missed)
	}
}

func TestNearlyAllBase64IDsFold(t *testing.T) {
	t.Parallel()
	random, missed, id := rand.NewChaCha8([32]byte{}), 0, make([]byte, 56)
	for range 10_000 {
		_, _ = random.Read(id)
		if Fold("HostID: "+base64.StdEncoding.EncodeToString(id)+", denied") != "HostID: *, denied" {
			missed++
		}
	}
	if missed > 20 {
		t.Errorf("%d of 10,000 ids did not fold", missed)
	}
}

func FuzzFold(f *testing.F) {
	for text := range folds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		folded := Fold(text)
		if len(folded) > len(text) || strings.ContainsAny(folded, "\r\n\x1b") {
			t.Errorf("Fold(%q) = %q, which is longer or not one line", text, folded)
		}
		if utf8.ValidString(text) && !utf8.ValidString(folded) {
			t.Errorf("Fold(%q) = %q, which is not UTF-8", text, folded)
		}
		if id := ID(text); len(id) != 8 {
			t.Errorf("ID(%q) = %q", text, id)
		}
	})
}

func BenchmarkID(b *testing.B) {
	for b.Loop() {
		ID(`Post "http://10.0.0.7:8080": dial tcp 10.0.0.7:8080: connect: connection refused`)
	}
}
