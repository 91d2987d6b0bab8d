package redistest

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Action is what a Proxy does with one call.
type Action int

const (
	// Pass delivers the call and its reply.
	Pass Action = iota
	// CutBefore closes the connection, and Redis never sees the call.
	CutBefore
	// CutAfter lets Redis run the call, then closes the connection in place of the reply.
	CutAfter
)

// Proxy stands between clients and a server, and breaks what the test tells it to.
type Proxy struct {
	url     url.URL
	closing chan struct{}
	running sync.WaitGroup
	delay   atomic.Int64
	skew    atomic.Int64

	mu        sync.Mutex
	target    *Server
	intercept func(Call) Action
	links     map[*link]struct{}
}

// NewProxy starts a proxy in front of s that passes everything.
func NewProxy(t testing.TB, s *Server) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback+":"+reservePort(t))
	must(t, err)
	p := &Proxy{url: s.url, target: s, closing: make(chan struct{}), links: map[*link]struct{}{}}
	p.url.Host = listener.Addr().String()
	p.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(conn) })
		}
	})
	t.Cleanup(func() {
		close(p.closing)
		_ = listener.Close()
		p.Switch(nil)
		p.running.Wait()
	})
	return p
}

// URL is the server's URL with the proxy's address.
func (p *Proxy) URL() string { return p.url.String() }

// Intercept has f decide on every call from now on; nil passes them all. It
// runs on each connection's own goroutine, and may change the call's words.
func (p *Proxy) Intercept(f func(Call) Action) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = f
}

// Once applies action to the next call that matches, and passes all others.
// The channel is closed when that call has come. It replaces any Intercept.
func (p *Proxy) Once(action Action, match func(Call) bool) <-chan struct{} {
	return p.first(match, func() Action { return action })
}

// Hold keeps back the next call that matches, and closes caught when it has
// it. deliver sends it on to Redis, even if its sender has long hung up. It
// replaces any Intercept.
func (p *Proxy) Hold(match func(Call) bool) (caught <-chan struct{}, deliver func()) {
	release := make(chan struct{})
	caught = p.first(match, func() Action {
		select {
		case <-release:
			return Pass
		case <-p.closing:
			return CutBefore
		}
	})
	return caught, sync.OnceFunc(func() { close(release) })
}

func (p *Proxy) first(match func(Call) bool, decide func() Action) <-chan struct{} {
	caught := make(chan struct{})
	var taken atomic.Bool
	p.Intercept(func(c Call) Action {
		if taken.Load() || !match(c) || taken.Swap(true) {
			return Pass
		}
		close(caught)
		return decide()
	})
	return caught
}

// Delay adds d to every round trip.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// HalfOpen makes every open connection swallow all bytes both ways without
// closing, as after a peer vanished. New connections work.
func (p *Proxy) HalfOpen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.deaf.Store(true)
	}
}

// Switch closes every connection and leads new ones to s. With nil the address
// is down until the next Switch.
func (p *Proxy) Switch(s *Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = s
	for l := range p.links {
		l.close()
	}
}

// Redirect leads new connections to s and leaves the open ones where they are,
// as a changed DNS record does.
func (p *Proxy) Redirect(s *Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = s
}

func (p *Proxy) decide(c Call) Action {
	p.mu.Lock()
	intercept := p.intercept
	p.mu.Unlock()
	if intercept == nil {
		return Pass
	}
	return intercept(c)
}

func (p *Proxy) serve(client net.Conn) {
	l := p.open(client)
	if l == nil {
		_ = client.Close()
		return
	}
	l.run(p)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

func (p *Proxy) open(client net.Conn) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.target == nil {
		return nil
	}
	server, err := net.DialTimeout("tcp", p.target.Addr(), time.Second)
	if err != nil {
		return nil
	}
	l := &link{client: client, server: server.(*net.TCPConn)}
	p.links[l] = struct{}{}
	return l
}
