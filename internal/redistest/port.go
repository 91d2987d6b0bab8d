package redistest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"testing"
)

const loopback = "127.0.0.1"

// Ports come from below the range that kernels hand out by themselves, so that
// no outgoing connection takes one while its server is down.
const firstPort, portCount = 12000, 12000

// reservePort finds a TCP port that is the test's own until it ends. Binding
// the UDP port of the same number is the lock: it holds across processes and
// across the server's restarts, and cannot outlive its holder.
func reservePort(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := strconv.Itoa(firstPort + rand.IntN(portCount))
		lock, err := net.ListenPacket("udp", loopback+":"+port)
		if err != nil {
			continue
		}
		if free(loopback + ":" + port) {
			t.Cleanup(func() { _ = lock.Close() })
			return port
		}
		_ = lock.Close()
	}
	t.Fatal("no free port on loopback")
	return ""
}

func free(addr string) bool {
	// A child forked meanwhile would hold the listener until it execs.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", addr)
	return err == nil && listener.Close() == nil
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}
