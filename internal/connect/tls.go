package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// tlsSettings are a URL's TLS options. The first three are paths of PEM files.
type tlsSettings struct {
	ca, cert, key string
	serverName    string
	skipVerify    bool
}

// config lays the settings over a copy of base, which may be nil. With no
// server name given, each node is checked against the name it is dialled by.
func (s tlsSettings) config(base *tls.Config) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if base != nil {
		config = base.Clone()
	}
	config.ServerName = cmp.Or(s.serverName, config.ServerName)
	config.InsecureSkipVerify = config.InsecureSkipVerify || s.skipVerify
	if s.ca != "" {
		pem, err := os.ReadFile(s.ca)
		if err != nil {
			return nil, fmt.Errorf("option tls_ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("option tls_ca: %s holds no PEM certificate", s.ca)
		}
	}
	if s.cert == "" {
		if s.key != "" {
			return nil, errors.New("option tls_key needs tls_cert")
		}
		return config, nil
	}
	pair, err := tls.LoadX509KeyPair(s.cert, cmp.Or(s.key, s.cert))
	if err != nil {
		return nil, fmt.Errorf("options tls_cert and tls_key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
