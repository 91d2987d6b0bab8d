package redistest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificates are the PEM files of a private CA, and of a certificate that it
// signed for 127.0.0.1, good for a server and for a client.
type Certificates struct {
	CA, Cert, Key string
}

// NewCertificates makes a CA that nothing else trusts.
func NewCertificates(t testing.TB) Certificates {
	t.Helper()
	dir := t.TempDir()
	save := func(name, kind string, der []byte, err error) string {
		must(t, err)
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	template := func(name string) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(t, err)
		return &x509.Certificate{
			Subject:   pkix.Name{CommonName: name},
			NotBefore: time.Now().Add(-time.Hour),
			NotAfter:  time.Now().Add(24 * time.Hour),
		}, key
	}
	ca, caKey := template("test CA")
	ca.IsCA, ca.BasicConstraintsValid, ca.KeyUsage = true, true, x509.KeyUsageCertSign
	leaf, leafKey := template("test peer")
	leaf.IPAddresses = []net.IP{net.ParseIP(loopback)}

	var c Certificates
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	c.CA = save("ca.pem", "CERTIFICATE", der, err)
	der, err = x509.CreateCertificate(rand.Reader, leaf, ca, leafKey.Public(), caKey)
	c.Cert = save("cert.pem", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(leafKey)
	c.Key = save("key.pem", "PRIVATE KEY", der, err)
	return c
}

// Query gives the files as the options of a URL.
func (c Certificates) Query() string {
	return url.Values{"tls_ca": {c.CA}, "tls_cert": {c.Cert}, "tls_key": {c.Key}}.Encode()
}

// TLS starts a real server that speaks only TLS and demands a client
// certificate. Its URL names the files.
func TLS(t testing.TB, c Certificates, args ...string) *Server {
	t.Helper()
	return c.launch(t, "", args)
}

// TLSSentinel starts one sentinel that watches primary over TLS, and returns
// the URL that goes through it.
func TLSSentinel(t testing.TB, c Certificates, primary *Server) string {
	t.Helper()
	config := "sentinel monitor " + PrimaryName + " " + loopback + " " + primary.url.Port() + " 1\n"
	return "rediss+sentinel://" + c.launch(t, config, []string{"--sentinel"}).Addr() + "/" + PrimaryName + "?" + c.Query()
}

// TLSCluster starts a cluster of one node that speaks TLS, and returns its URL.
func TLSCluster(t testing.TB, c Certificates) string {
	t.Helper()
	node := TLS(t, c, "--cluster-enabled", "yes", "--cluster-port", reservePort(t), "--tls-cluster", "yes", "--cluster-announce-ip", loopback)
	node.Do("cluster", "addslotsrange", 0, slotCount-1)
	node.awaitCluster()
	return "rediss+cluster://" + node.Addr() + "?" + c.Query()
}

func (c Certificates) launch(t testing.TB, config string, args []string) *Server {
	t.Helper()
	u := url.URL{Scheme: "rediss", Host: loopback + ":" + reservePort(t), RawQuery: c.Query()}
	return launch(t, u, config, append(args, "--port", "0", "--tls-port", u.Port(), "--tls-replication", "yes",
		"--tls-ca-cert-file", c.CA, "--tls-cert-file", c.Cert, "--tls-key-file", c.Key))
}
