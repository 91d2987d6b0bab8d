package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// Check reaches the server and logs in. Its error says what to change.
func Check(ctx context.Context, client redis.UniversalClient) error {
	if err := ping(ctx, client); err != nil {
		return explain(client, err)
	}
	node, ok := client.(*redis.Client)
	if !ok {
		return nil
	}
	scheme := "redis"
	if node.Options().TLSConfig != nil {
		scheme = "rediss"
	}
	switch addr := Addr(client); mode(ctx, node) {
	case "cluster":
		return fmt.Errorf("the Redis at %s is a cluster node: use %s+cluster://%[1]s", addr, scheme)
	case "sentinel":
		return fmt.Errorf("the Redis at %s is a sentinel: use %s+sentinel://%[1]s/PRIMARY_NAME", addr, scheme)
	}
	return nil
}

// ping asks one primary of a cluster. A cluster client's own Ping needs every
// member to answer, even one that has failed and been replaced.
func ping(ctx context.Context, client redis.UniversalClient) error {
	if cluster, ok := client.(*redis.ClusterClient); ok {
		node, err := cluster.MasterForKey(ctx, "any")
		if err != nil {
			return err
		}
		client = node
	}
	return client.Ping(ctx).Err()
}

// mode asks with HELLO, which unlike INFO no ACL can deny. It is empty when
// the server does not say.
func mode(ctx context.Context, node *redis.Client) string {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	_ = node.Process(ctx, hello)
	mode, _ := hello.Val()["mode"].(string)
	return mode
}

// failureError words its cause afresh, and keeps it for errors.Is.
type failureError struct {
	text  string
	cause error
}

func (e *failureError) Error() string { return e.text }
func (e *failureError) Unwrap() error { return e.cause }

func explain(client redis.UniversalClient, err error) error {
	verb, reason := diagnose(client, err)
	return &failureError{fmt.Sprintf("cannot %s Redis at %s: %s", verb, Addr(client), reason), err}
}

func diagnose(client redis.UniversalClient, err error) (verb, reason string) {
	// A server that does not know a command repeats its arguments, a password among them.
	text, _, _ := strings.Cut(err.Error(), ", with args")
	says := func(part string) bool { return strings.Contains(text, part) }
	node, _ := client.(*redis.Client)
	askingSentinels := says("sentinels")
	var (
		untrusted *tls.CertificateVerificationError
		notTLS    tls.RecordHeaderError
		lookup    *net.DNSError
	)
	switch {
	case askingSentinels && (says("NOAUTH") || says("WRONGPASS")):
		return "log in to", "the sentinels refuse the login (give theirs as ?sentinel_password=, and sentinel_username)"
	case askingSentinels && says("unknown command"):
		return "use", "it is not a sentinel (use redis://, or the sentinels' addresses)"
	case askingSentinels && errors.Is(err, redis.Nil):
		return "find", "the sentinels know no primary of that name"
	case says("NOAUTH"):
		return "log in to", "it needs a password (write redis://USER:PASSWORD@HOST, or redis://:PASSWORD@HOST)"
	case says("WRONGPASS"), says("invalid password"):
		return "log in to", "wrong user name or password, or the user is disabled"
	case says("without any password configured"):
		return "log in to", "it has no password, but one was given"
	case says("cluster support disabled"):
		return "use", "it is not a cluster (use redis:// or rediss://)"
	case says("SELECT is not allowed in cluster mode"):
		return "use", "it is a cluster node (use redis+cluster://, with no database number)"
	case says("DB index is out of range"):
		return "use", "the database number is out of range (if it is a cluster node, use redis+cluster:// with none)"
	case says("unknown command 'select'"):
		return "use", "it is a sentinel (use " + sentinelForm + ")"
	case errors.As(err, &untrusted):
		return "trust", untrusted.Err.Error() + " (name its CA with ?tls_ca=FILE, or its name with tls_server_name)"
	case says("remote error: tls"):
		return "log in to", text + " (if it wants a client certificate that it trusts, add ?tls_cert=FILE&tls_key=FILE)"
	case errors.As(err, &notTLS):
		return "reach", "it does not speak TLS (use redis://, not rediss://)"
	case errors.As(err, &lookup):
		return "reach", lookup.Err
	case errors.Is(err, syscall.ECONNREFUSED) && !askingSentinels && node != nil && node.Options().Addr == failoverAddr:
		return "reach", "the sentinels answer, but their primary is down, and a failover may be under way: " + text
	case errors.Is(err, syscall.ECONNREFUSED):
		return "reach", `connection refused (start one, or try "rebound dev")`
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		if node != nil && node.Options().TLSConfig != nil {
			return "reach", "it closed the connection (if it wants a client certificate, add ?tls_cert=FILE&tls_key=FILE)"
		}
		return "reach", "it closed the connection (if it wants TLS, start the URL with rediss)"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "reach", "no answer in time (check the address, the firewall and whether it speaks TLS)"
	}
	return "reach", text
}
