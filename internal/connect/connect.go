// Package connect turns a Redis URL into a client, for the library and every
// command alike, and explains what is wrong when the server cannot be used.
// Nothing that it returns holds a password.
package connect

import (
	"crypto/tls"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Dial builds a client for url without using the network. addr names the
// server and is safe to print. A tlsConfig that is not nil turns TLS on
// whatever the scheme, and the URL's own TLS options are laid over it.
func Dial(url string, tlsConfig *tls.Config) (client redis.UniversalClient, addr string, err error) {
	t, err := parse(url)
	if err == nil && (t.secure || tlsConfig != nil) {
		t.options.TLSConfig, err = t.tls.config(tlsConfig)
	}
	if err != nil {
		return nil, "", fmt.Errorf("bad Redis URL: %w", err)
	}
	client = t.client()
	return client, Addr(client), nil
}

func (t *target) client() redis.UniversalClient {
	o := &t.options
	o.ContextTimeoutEnabled = true
	o.Dialer = newLinks(o.DialTimeout, o.TLSConfig).dial
	// The store decides what is sent again, and when.
	o.MaxRetries, o.DialerRetries = -1, 1
	// Both would send CLIENT on every new connection, which hosted servers deny.
	o.DisableIdentity = true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	switch t.topology {
	case cluster:
		return redis.NewClusterClient(o.Cluster())
	case sentinel:
		client := redis.NewFailoverClient(o.Failover())
		// A failover client dials what the sentinels tell it, so this is only a label.
		client.Options().NodeAddress = fmt.Sprintf("%s (primary %q)", strings.Join(o.Addrs, ","), o.MasterName)
		return client
	default:
		return redis.NewClient(o.Simple())
	}
}

// failoverAddr stands in the options of a go-redis client that asks sentinels.
const failoverAddr = "FailoverClient"

// Addr names the server behind client, in a form that is safe to print.
func Addr(client redis.UniversalClient) string {
	switch client := client.(type) {
	case *redis.ClusterClient:
		return strings.Join(client.Options().Addrs, ",")
	case *redis.Client:
		if addr := client.Options().NodeAddress; addr != failoverAddr {
			return addr
		}
		return "the sentinels' primary"
	default:
		return "the client's address"
	}
}
