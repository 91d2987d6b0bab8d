package connect_test

import (
	"context"
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"github.com/reboundq/rebound/internal/connect"
	"github.com/reboundq/rebound/internal/redistest"
)

func check(ctx context.Context, url string, config *tls.Config) error {
	client, _, err := connect.Dial(url, config)
	if err != nil {
		return err
	}
	defer client.Close()
	return connect.Check(ctx, client)
}

// expect checks each URL for an error with the given text, or for none.
func expect(t *testing.T, wants map[string]string) {
	t.Helper()
	for url, want := range wants {
		err := check(t.Context(), url, nil)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s gives %v; want %q and no password", url, err, want)
		}
	}
}

func TestAWrongLoginOrFormIsExplained(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t, "--requirepass", "secret")
	expect(t, map[string]string{
		s.URL():                               "",
		s.User("app", "secret/#@", "+ping"):   "",
		"redis://" + s.Addr():                 "needs a password",
		"redis://:bad-secret@" + s.Addr():     "wrong user name or password",
		s.URL() + "/99":                       "out of range",
		"redis+cluster://:secret@" + s.Addr(): "not a cluster",
		"redis+sentinel://" + s.Addr() + "/main?sentinel_password=secret": "not a sentinel",
	})
	s.Kill()
	expect(t, map[string]string{s.URL(): "cannot reach Redis at " + s.Addr() + ": connection refused"})
}

func TestAUnixSocketConnects(t *testing.T) {
	t.Parallel()
	_, url := redistest.Socket(t)
	expect(t, map[string]string{url + "?db=2": "", url + "x": "no such file"})
}

func TestAPlainURLAtAClusterNamesTheRightForm(t *testing.T) {
	t.Parallel()
	c := redistest.NewCluster(t)
	expect(t, map[string]string{
		c.URL():                 "",
		c.Nodes[0].URL():        "use redis+cluster://" + c.Nodes[0].Addr(),
		c.Nodes[0].URL() + "/1": "use redis+cluster://",
	})
}

func TestAPlainURLAtASentinelNamesTheRightForm(t *testing.T) {
	t.Parallel()
	set := redistest.Sentinels(t)
	sentinel := set.Sentinels[0]
	expect(t, map[string]string{
		set.URL():             "",
		sentinel.URL():        "use redis+sentinel://" + sentinel.Addr(),
		sentinel.URL() + "/1": "use redis+sentinel://",
		strings.Replace(set.URL(), "/main", "/other", 1):        "no primary of that name",
		strings.Replace(set.URL(), "=sentinel-", "=wrong-", 1):  "sentinel_password",
		strings.Replace(set.URL(), ":data-", ":wrong-data-", 1): `(primary "main"): wrong user name or password`,
	})
}

func TestAPrimaryThatIsDownIsNamedAndNotItsSentinels(t *testing.T) {
	t.Parallel()
	certs := redistest.NewCertificates(t)
	primary := redistest.TLS(t, certs)
	url := redistest.TLSSentinel(t, certs, primary) // it has no replica to promote
	primary.Kill()
	expect(t, map[string]string{url: "failover may be under way: dial tcp " + primary.Addr()})
}

func TestTLSMistakesAreExplained(t *testing.T) {
	t.Parallel()
	certs, strangers := redistest.NewCertificates(t), redistest.NewCertificates(t)
	s := redistest.TLS(t, certs)
	base := "rediss://" + s.Addr()
	strangers.CA = certs.CA
	expect(t, map[string]string{
		s.URL():                               "",
		redistest.TLSSentinel(t, certs, s):    "",
		redistest.TLSCluster(t, certs):        "",
		base:                                  "tls_ca=FILE",
		base + "?tls_ca=" + certs.CA:          "tls_cert=FILE",
		base + "?" + strangers.Query():        "tls_cert=FILE",
		s.URL() + "&tls_server_name=other.io": "other.io",
		"redis://" + s.Addr():                 "rediss",
	})

	pair, err := tls.LoadX509KeyPair(certs.Cert, certs.Key)
	if err != nil {
		t.Fatal(err)
	}
	if err := check(t.Context(), base+"?tls_ca="+certs.CA, &tls.Config{Certificates: []tls.Certificate{pair}}); err != nil {
		t.Errorf("a caller's certificate with the URL's CA: %v", err)
	}
}

func TestASilentServerEndsAtTheDeadline(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	s.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := check(ctx, s.URL(), nil); err == nil || !strings.Contains(err.Error(), "no answer in time") {
		t.Fatal(err)
	}
}
