package redistest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Call is one command on its way to Redis: its name, then its arguments.
type Call []string

// Name is the command's name in lower case.
func (c Call) Name() string { return strings.ToLower(c[0]) }

// IsScript reports whether the call runs a Lua script.
func (c Call) IsScript() bool { return strings.HasPrefix(c.Name(), "eval") }

// Mentions reports whether any argument contains text.
func (c Call) Mentions(text string) bool {
	return slices.ContainsFunc(c[1:], func(arg string) bool { return strings.Contains(arg, text) })
}

func (c Call) encode() []byte {
	b := fmt.Appendf(nil, "*%d\r\n", len(c))
	for _, word := range c {
		b = strconv.AppendInt(append(b, '$'), int64(len(word)), 10)
		b = append(append(append(b, "\r\n"...), word...), "\r\n"...)
	}
	return b
}

func readCall(r *bufio.Reader) (Call, error) {
	n, err := readLength(r, "*")
	if err != nil || n == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	call := make(Call, n)
	for i := range call {
		size, err := readLength(r, "$")
		if err != nil {
			return nil, err
		}
		word := make([]byte, size+len("\r\n"))
		if _, err := io.ReadFull(r, word); err != nil {
			return nil, err
		}
		call[i] = string(word[:size])
	}
	return call, nil
}

func readLength(r *bufio.Reader, mark string) (int, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(line), mark), 10, 29)
	return int(n), err
}

// link is one client's connection through a Proxy.
type link struct {
	client net.Conn
	server *net.TCPConn
	// mute drops replies. deaf drops calls as well, and hides the server's hanging up.
	mute, deaf atomic.Bool
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

func (l *link) run(p *Proxy) {
	defer l.close()
	replies := make(chan chunk, 64)
	var pumps sync.WaitGroup
	pumps.Go(func() { l.readReplies(replies, &p.delay) })
	pumps.Go(func() { l.writeReplies(replies) })
	l.forwardCalls(p)
	// Redis runs what it has been sent before it sees the end, and then hangs up.
	l.mute.Store(true)
	_ = l.server.CloseWrite()
	pumps.Wait()
}

func (l *link) forwardCalls(p *Proxy) {
	r := bufio.NewReader(l.client)
	for {
		call, err := readCall(r)
		if err != nil {
			return
		}
		if l.deaf.Load() {
			continue
		}
		action := p.decide(call)
		if action == CutBefore {
			return
		}
		l.mute.Store(action == CutAfter)
		if _, err := l.server.Write(p.skewed(call).encode()); err != nil || action == CutAfter {
			return
		}
	}
}

// chunk is some bytes from the server, and when the client may have them.
type chunk struct {
	bytes []byte
	due   time.Time
}

func (l *link) readReplies(replies chan<- chunk, delay *atomic.Int64) {
	defer close(replies)
	buffer := make([]byte, 32<<10)
	for {
		n, err := l.server.Read(buffer)
		if err != nil {
			return
		}
		if !l.mute.Load() && !l.deaf.Load() {
			replies <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(delay.Load()))}
		}
	}
}

func (l *link) writeReplies(replies <-chan chunk) {
	for reply := range replies {
		time.Sleep(time.Until(reply.due))
		_, _ = l.client.Write(reply.bytes)
	}
	if !l.deaf.Load() {
		_ = l.client.Close()
	}
}
