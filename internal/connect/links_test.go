package connect

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// lapsing is a connection whose deadline passes as soon as the first stride has
// moved, unless it is put off.
type lapsing struct {
	net.Conn
	moved, allowed int
}

func (c *lapsing) Read(p []byte) (int, error) {
	if c.moved >= c.allowed {
		return 0, os.ErrDeadlineExceeded
	}
	n := min(len(p), c.allowed-c.moved)
	c.moved += n
	return n, nil
}

func (c *lapsing) Write(p []byte) (int, error) {
	n, err := c.Read(p)
	if n < len(p) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func (c *lapsing) SetReadDeadline(time.Time) error    { c.allowed = c.moved + stride; return nil }
func (c *lapsing) SetWriteDeadline(t time.Time) error { return c.SetReadDeadline(t) }

func TestALargeTransferOutlastsItsDeadlineWhileItMoves(t *testing.T) {
	t.Parallel()
	payload := make([]byte, 20*stride)
	conn := &lapsing{}
	l := &link{Conn: conn, all: newLinks(0, nil)}
	_ = l.SetWriteDeadline(time.Now())
	if n, err := l.Write(payload); err != nil || n != len(payload) {
		t.Errorf("wrote %d: %v", n, err)
	}
	_ = l.SetReadDeadline(time.Now())
	if n, err := io.ReadFull(l, payload); err != nil {
		t.Errorf("read %d: %v", n, err)
	}

	_ = l.SetReadDeadline(time.Now())
	conn.allowed--
	if n, err := io.ReadFull(l, payload); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a stalled transfer read %d: %v", n, err)
	}
}
