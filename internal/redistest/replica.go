package redistest

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Replica starts a replica of s, and returns once it confirms writes.
func (s *Server) Replica(args ...string) *Server {
	s.t.Helper()
	if password, ok := s.url.User.Password(); ok {
		args = append(args, "--requirepass", password, "--masterauth", password)
	}
	replica := Real(s.t, append(args, "--replicaof", loopback, s.url.Port())...)
	s.awaitReplica(replica)
	return replica
}

// awaitReplica returns when replica has a write that s takes from now on.
func (s *Server) awaitReplica(replica *Server) {
	s.t.Helper()
	Eventually(s.t, "the replica to connect", func() bool { return replica.Info("master_link_status") == "up" })
	// Outside a cluster a publish is replicated like a write, and leaves no key.
	s.Do("publish", "redistest", "")
	s.Sync(replica)
}

// Sync returns when replica has all that s has taken so far.
func (s *Server) Sync(replica *Server) {
	s.t.Helper()
	want := s.InfoInt("master_repl_offset")
	Eventually(s.t, "the replica to catch up", func() bool { return replica.InfoInt("master_repl_offset") >= want })
}

// Info is one field of INFO, or "" if the server is down or has none such.
func (s *Server) Info(field string) string {
	_, rest, _ := strings.Cut(s.client.Info(context.Background(), "all").Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// InfoInt is Info for a number.
func (s *Server) InfoInt(field string) (n int64) {
	_, _ = fmt.Sscan(s.Info(field), &n)
	return n
}

// PrimaryName is what Sentinels call the primary that they watch.
const PrimaryName = "main"

// SentinelSet is a primary and its replica, watched by three sentinels.
type SentinelSet struct {
	Primary, Replica *Server
	Sentinels        []*Server
}

// Sentinels starts a set in which the data servers and the sentinels have
// passwords of their own. It returns when a failover can succeed.
func Sentinels(t testing.TB) *SentinelSet {
	t.Helper()
	set := &SentinelSet{Primary: Real(t, "--requirepass", "data-secret", "--masterauth", "data-secret")}
	set.Replica = set.Primary.Replica()
	config := fmt.Sprintf(`requirepass sentinel-secret
sentinel monitor %[1]s %[2]s %[3]s 2
sentinel auth-pass %[1]s data-secret
sentinel down-after-milliseconds %[1]s 2000
sentinel failover-timeout %[1]s 5000
`, PrimaryName, loopback, set.Primary.url.Port())
	for range 3 {
		u := url.URL{Scheme: "redis", User: url.UserPassword("", "sentinel-secret"), Host: loopback + ":" + reservePort(t)}
		set.Sentinels = append(set.Sentinels, launch(t, u, config, []string{"--sentinel", "--port", u.Port()}))
	}
	for _, sentinel := range set.Sentinels {
		Eventually(t, "the sentinels to meet", func() bool {
			cmd := redis.NewMapStringStringCmd(t.Context(), "sentinel", "master", PrimaryName)
			_ = sentinel.client.Process(t.Context(), cmd)
			return cmd.Val()["num-slaves"] == "1" && cmd.Val()["num-other-sentinels"] == "2"
		})
	}
	return set
}

// URL reaches whichever server is the primary.
func (set *SentinelSet) URL() string {
	return "redis+sentinel://:data-secret@" + addrs(set.Sentinels) + "/" + PrimaryName + "?sentinel_password=sentinel-secret"
}

func addrs(servers []*Server) string {
	list := make([]string, len(servers))
	for i, s := range servers {
		list[i] = s.Addr()
	}
	return strings.Join(list, ",")
}
