package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Connection is the flags that say where the tasks are. The worker's file takes the same keys.
type Connection struct {
	Redis         string `toml:"redis" placeholder:"URL" help:"Redis URL (else $$REBOUND_REDIS_URL, $$REDIS_URL, redis://localhost:6379)."`
	Prefix        string `toml:"prefix" placeholder:"NAME" help:"Prefix of all keys (else $$REBOUND_PREFIX)."`
	TLSCA         string `toml:"tls_ca" name:"tls-ca" placeholder:"FILE" help:"PEM file of the authorities to trust (else $$REBOUND_TLS_CA)."`
	TLSCert       string `toml:"tls_cert" name:"tls-cert" placeholder:"FILE" help:"PEM file of the client certificate (else $$REBOUND_TLS_CERT)."`
	TLSKey        string `toml:"tls_key" name:"tls-key" placeholder:"FILE" help:"PEM file of its key, if separate (else $$REBOUND_TLS_KEY)."`
	AllowEviction bool   `toml:"allow_eviction" env:"REBOUND_ALLOW_EVICTION" help:"Accept a server whose memory policy can evict tasks."`
}

func (c *Connection) url() string {
	return cmp.Or(c.Redis, os.Getenv("REBOUND_REDIS_URL"), os.Getenv("REDIS_URL"), "redis://localhost:6379")
}

// tlsConfig returns nil if no file is named.
func (c *Connection) tlsConfig() (*tls.Config, error) {
	ca := cmp.Or(c.TLSCA, os.Getenv("REBOUND_TLS_CA"))
	cert := cmp.Or(c.TLSCert, os.Getenv("REBOUND_TLS_CERT"))
	key := cmp.Or(c.TLSKey, os.Getenv("REBOUND_TLS_KEY"), cert)
	if ca == "" && key == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", ca)
		}
	}
	if key != "" {
		if cert == "" {
			return nil, Usagef("--tls-key needs --tls-cert")
		}
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
