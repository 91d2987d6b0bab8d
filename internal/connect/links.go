package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	defaultDialTimeout = 5 * time.Second
	// telling is how long a call must go unanswered to cast doubt on the other
	// connections. A shorter wait says more about its caller's deadline.
	telling = 200 * time.Millisecond
	// A transfer outlasts its deadline while it moves each stride within strideTime,
	// so that a large payload gets through a slow link.
	stride     = 64 << 10
	strideTime = 2 * time.Second
)

// links dials a client's connections and keeps track of them. When a server
// vanishes without closing them, they all go silent together, and finding that
// out one timeout at a time would outlast a lease. So the first timeout closes
// the idle ones too, subscriptions included.
type links struct {
	dialer  net.Dialer
	tls     *tls.Config
	started time.Time

	mu   sync.Mutex
	open map[*link]struct{}
}

func newLinks(timeout time.Duration, config *tls.Config) *links {
	return &links{
		dialer: net.Dialer{Timeout: cmp.Or(timeout, defaultDialTimeout)},
		tls:    config, started: time.Now(), open: map[*link]struct{}{},
	}
}

func (ls *links) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	dial := ls.dialer.DialContext
	if ls.tls != nil {
		dial = (&tls.Dialer{NetDialer: &ls.dialer, Config: ls.tls}).DialContext
	}
	conn, err := dial(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	l := &link{Conn: conn, socket: conn, all: ls, addr: addr}
	if secure, ok := conn.(*tls.Conn); ok {
		l.socket = secure.NetConn()
	}
	l.heard.Store(ls.now())
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.open[l] = struct{}{}
	return l, nil
}

func (ls *links) now() int64 { return int64(time.Since(ls.started)) }

// closeIdle closes the connections to addr that are in no call, and have heard
// nothing since the given time.
func (ls *links) closeIdle(addr string, since int64) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for l := range ls.open {
		if heard := l.heard.Load(); l.addr == addr && heard < since && l.asked.Load() <= heard {
			_ = l.socket.Close() // its owner finds it closed, and dials again
		}
	}
}

// link is one connection, with the times of its last write and read.
type link struct {
	net.Conn
	socket       net.Conn // beneath any TLS
	all          *links
	addr         string
	asked, heard atomic.Int64
	in, out      transfer
}

// transfer is one direction of a link, since its deadline was last set.
type transfer struct {
	deadline time.Time
	bytes    int
}

// moved counts n bytes, and puts the deadline off after each stride.
func (t *transfer) moved(n int, set func(time.Time) error) {
	if t.bytes += n; t.bytes < stride || t.deadline.IsZero() {
		return
	}
	t.bytes = 0
	if later := time.Now().Add(strideTime); later.After(t.deadline) {
		_ = set(later) // the next read or write finds a closed connection
	}
}

func (l *link) SetReadDeadline(t time.Time) error {
	l.in = transfer{deadline: t}
	return l.Conn.SetReadDeadline(t)
}

func (l *link) SetWriteDeadline(t time.Time) error {
	l.out = transfer{deadline: t}
	return l.Conn.SetWriteDeadline(t)
}

func (l *link) Write(p []byte) (written int, err error) {
	l.asked.Store(l.all.now())
	for piece := range slices.Chunk(p, stride) {
		n, err := l.Conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
		l.out.moved(n, l.Conn.SetWriteDeadline)
	}
	return written, nil
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if n > 0 {
		l.heard.Store(l.all.now())
		l.in.moved(n, l.Conn.SetReadDeadline)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		if asked := l.asked.Load(); asked > l.heard.Load() && l.all.now()-asked >= int64(telling) {
			l.all.closeIdle(l.addr, asked)
		}
	}
	return n, err
}

func (l *link) Close() error {
	l.all.mu.Lock()
	delete(l.all.open, l)
	l.all.mu.Unlock()
	return l.Conn.Close()
}

// SyscallConn lets go-redis see that an idle connection is closed before it
// spends a call on it.
func (l *link) SyscallConn() (syscall.RawConn, error) {
	return l.socket.(syscall.Conn).SyscallConn()
}
