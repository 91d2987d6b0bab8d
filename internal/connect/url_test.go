package connect

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func (t *target) String() string {
	o := t.options
	return strings.TrimSpace(fmt.Sprintf("%s db=%d login=%s:%s tls=%t %s %s",
		strings.Join(o.Addrs, ","), o.DB, o.Username, o.Password, t.secure, o.MasterName, o.SentinelPassword))
}

var goodURLs = map[string]string{
	"redis://h":                           "h:6379 db=0 login=: tls=false",
	"\tREDIS://h:1/3/ \r\n":               "h:1 db=3 login=: tls=false",
	"rediss://u:p%2F%23@h?db=2":           "h:6379 db=2 login=u:p/# tls=true",
	"redis://pw@h":                        "h:6379 db=0 login=:pw tls=false",
	"redis://:a@b:c+d,e@my_host":          "my_host:6379 db=0 login=:a@b:c+d,e tls=false",
	"redis://[::1]?password=a+b=":         "[::1]:6379 db=0 login=:a+b= tls=false",
	"redis+cluster://u:p@a,b:2,[::1]:3/0": "a:6379,b:2,[::1]:3 db=0 login=u:p tls=false",
	"rediss+cluster://a?addr=b:2":         "a:6379,b:2 db=0 login=: tls=true",
	"redis+sentinel://a?master_name=m":    "a:26379 db=0 login=: tls=false m",
	"unix:///run/redis@1.sock?db=4":       "/run/redis@1.sock db=4 login=: tls=false",
	"redis+unix://u:p@/a%20b":             "/a b db=0 login=u:p tls=false",

	"rediss+sentinel://:p@a,b:2/main/5?sentinel_password=s": "a:26379,b:2 db=5 login=:p tls=true main s",
}

func TestEveryFormOfURLIsRead(t *testing.T) {
	t.Parallel()
	for raw, want := range goodURLs {
		if got, err := parse(raw); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", raw, got, err, want)
		}
	}
}

const secret = "hunter"

var badURLs = map[string]string{
	"":                                    "must start with redis://",
	"localhost:6379":                      "must start with redis://",
	":hunter@h":                           "must start with redis://",
	"u:hunter://x@h":                      "must start with redis://",
	`"redis://:hunter@h"`:                 "must start with redis://",
	"redis:/:hunter@h":                    "must start with redis://",
	"http://:hunter@h":                    `unknown scheme "http"`,
	"redis://":                            "host is missing",
	"redis://:hunter@":                    "host is missing",
	"redis://:hunter":                     "host is missing",
	"redis://u:hunter":                    "ended by @",
	"redis://u:hunter:h:1":                "ended by @",
	"redis://:#hunter@h":                  "%23",
	"redis://u:12/hunter@h":               "%2F",
	"redis://:x@hunter/y@h":               "%2F",
	"redis://u:12?hunter=@h":              "%3F",
	"redis://:hunter%zz@h":                "%25",
	"redis://:hunter@h:70000":             "port must be",
	"redis://:hunter@h/zero":              "database number",
	"redis://:hunter@h/-1":                "database number",
	"redis://:hunter@a,b":                 "redis+cluster://",
	"redis://h?pasword=hunter":            `unknown option "pasword"`,
	"redis://h?password=a&hunter=":        "%26",
	"redis://h?db=hunter":                 "option db",
	"redis://h?dial_timeout=5":            "like 5s",
	"redis://:hunter@h?tls_ca=ca.pem":     "rediss",
	"rediss://:hunter@h?tls_ca=":          "tls_ca: it is empty",
	"rediss://:hunter@h?tls_ca=absent":    "tls_ca: open absent",
	"rediss://:hunter@h?tls_ca=tls.go":    "no PEM certificate",
	"rediss://:hunter@h?tls_key=key.pem":  "needs tls_cert",
	"redis+cluster://:hunter@h/1":         "only database 0",
	"redis+sentinel://:hunter@h":          "does not name the primary",
	"unix://:hunter@run/redis.sock":       "absolute path",
	"redis://h?sentinel_password=hunter":  `unknown option "sentinel_password"`,
	"redis+sentinel://h/m?addr=:hunter@x": "%40",

	"redis+sentinel://h/m&sentinel_password=hunter": "login is out of place",
	"redis+sentinel://h/m;password=hunter":          "login is out of place",
	"unix:///app:hunter@/run/redis.sock":            "login is out of place",
	"unix:///run/redis.sock&password=hunter":        "login is out of place",
	"rediss://h?tls_ca=/ca.pem?password=hunter":     "login is out of place",
}

func TestAMistypedURLIsExplainedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for raw, want := range badURLs {
		_, _, err := Dial(raw, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q gives %v; want %q and no password", raw, err, want)
		}
	}
}

func TestAnyPasswordSurvivesEscaping(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		user, password := rapid.String().Draw(t, "user"), rapid.String().Draw(t, "password")
		got, err := parse("redis://" + url.UserPassword(user, password).String() + "@h")
		if err != nil || got.options.Username != user || got.options.Password != password {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

// An unescaped password is either read whole or refused. It never becomes a
// host, nor part of a message.
func FuzzPasswordStaysSecret(f *testing.F) {
	for _, junk := range []string{"", "/", "?", "#", "@", "%", ":", ",", "&", "=", "[", "://", "12/", "@x?", " "} {
		f.Add(junk, "")
		f.Add("", junk)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, form := range []string{"redis://u:%s@h", "rediss+cluster://:%s@h", "redis+sentinel://:%s@h/m"} {
			raw := fmt.Sprintf(form, before+secret+after)
			got, err := parse(raw)
			if err != nil && strings.Contains(err.Error(), secret) {
				t.Errorf("%q gives %v", raw, err)
			}
			if err == nil && (!strings.HasPrefix(got.options.Addrs[0], "h:") || len(got.options.Addrs) != 1) {
				t.Errorf("%q gives %v", raw, got)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, urls := range []map[string]string{goodURLs, badURLs} {
		for raw := range urls {
			f.Add(raw)
		}
	}
	f.Fuzz(func(t *testing.T, raw string) {
		// With no address, go-redis would fall back to localhost.
		if got, err := parse(raw); err == nil && (len(got.options.Addrs) == 0 || got.options.Addrs[0] == "") {
			t.Errorf("%q is accepted with no address", raw)
		}
	})
}
