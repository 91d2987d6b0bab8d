package queue_test

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/reboundq/rebound/internal/redistest"
	"github.com/reboundq/rebound/queue"
)

func TestAProgramCanBringItsOwnTLSSettings(t *testing.T) {
	t.Parallel()
	files := redistest.NewCertificates(t)
	url, _, _ := strings.Cut(redistest.TLS(t, files).URL(), "?")
	if _, err := queue.Open(t.Context(), url); err == nil {
		t.Fatal("a server with a private CA was trusted")
	}

	ca, err := os.ReadFile(files.CA)
	if err != nil {
		t.Fatal(err)
	}
	own, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		t.Fatal(err)
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{own}}
	config.RootCAs.AppendCertsFromPEM(ca)
	q, err := queue.Open(t.Context(), url, queue.TLS(config))
	if err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	if _, err := q.Enqueue(t.Context(), note.Task("hello")); err != nil {
		t.Error(err)
	}
}
