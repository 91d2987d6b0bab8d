package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reboundq/rebound/internal/redistest"
)

// slowCall is the shortest call that the slow log keeps. Logging shorter ones
// would slow the systems that make many.
const slowCall = 500 * time.Microsecond

// A server is a redis-server on loopback, without persistence unless asked.
type server struct {
	*redis.Client
	addr    string
	process *redistest.Child
}

func serverBinary() string { return cmp.Or(os.Getenv("REBOUND_TEST_SERVER"), "redis-server") }

func serverVersion() string {
	out, _ := exec.CommandContext(context.Background(), serverBinary(), "--version").Output() // each run reports a missing binary
	version, _, _ := strings.Cut(string(out), " sha=")
	return cmp.Or(version, "no server")
}

func startServer(ctx context.Context, dir string, args []string) (*server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := listener.Addr().(*net.TCPAddr)
	if err := listener.Close(); err != nil {
		return nil, err
	}
	cmd := exec.Command(serverBinary(), append([]string{
		"--bind", "127.0.0.1", "--port", strconv.Itoa(addr.Port), "--dir", dir, "--save", "",
		"--slowlog-log-slower-than", fmt.Sprint(slowCall.Microseconds()), "--slowlog-max-len", "1000000",
	}, args...)...)
	log := &startupLog{ready: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = log, log
	process, err := redistest.Spawn(cmd)
	if err != nil {
		return nil, fmt.Errorf("%w (install Redis, or name a server in REBOUND_TEST_SERVER)", err)
	}
	s := &server{addr: addr.String(), process: process}
	s.Client = redis.NewClient(&redis.Options{Addr: s.addr, ReadTimeout: time.Minute})
	// The server's own word is awaited, not an answer on the port, which
	// another program may have taken meanwhile.
	select {
	case <-log.ready:
		return s, nil
	case <-process.Done():
	case <-ctx.Done():
	}
	return nil, errors.Join(s.stop(), fmt.Errorf("%s did not start:\n%s", serverBinary(), log.text))
}

// A startupLog keeps a server's output until it says that it is ready.
type startupLog struct {
	text  []byte
	ready chan struct{}
}

func (l *startupLog) Write(p []byte) (int, error) {
	if sign := []byte("Ready to accept connections"); !bytes.Contains(l.text, sign) {
		if l.text = append(l.text, p...); bytes.Contains(l.text, sign) {
			close(l.ready)
		}
	}
	return len(p), nil
}

func (s *server) stop() error {
	s.process.Kill()
	return s.Close()
}

// stat returns the sum of the named INFO fields.
func (s *server) stat(ctx context.Context, fields ...string) (total float64, err error) {
	info, err := s.Info(ctx).Result()
	if err != nil {
		return 0, err
	}
	for _, field := range fields {
		_, rest, _ := strings.Cut(info, "\n"+field+":")
		text, _, _ := strings.Cut(rest, "\r")
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("INFO field %s: %w", field, err)
		}
		total += v
	}
	return total, nil
}

// cpu includes the children that rewrite the append-only file.
func (s *server) cpu(ctx context.Context) (time.Duration, error) {
	used, err := s.stat(ctx, "used_cpu_user", "used_cpu_sys", "used_cpu_user_children", "used_cpu_sys_children")
	return time.Duration(used * float64(time.Second)), err
}

// longestCall returns the longest call in the slow log, or 0.
func (s *server) longestCall(ctx context.Context) (longest time.Duration, err error) {
	entries, err := s.SlowLogGet(ctx, -1).Result()
	for _, entry := range entries {
		longest = max(longest, entry.Duration)
	}
	return longest, err
}

// forgetCalls empties the slow log. Freeing a long one is a slow call too, which
// the second reset removes.
func (s *server) forgetCalls(ctx context.Context) error {
	return errors.Join(s.SlowLogReset(ctx).Err(), s.SlowLogReset(ctx).Err())
}

// usedBytes returns the server's memory without what clients and the slow log hold.
func (s *server) usedBytes(ctx context.Context) (float64, error) {
	killErr := s.ClientKillByFilter(ctx, "TYPE", "normal", "SKIPME", "yes").Err()
	if err := errors.Join(killErr, s.forgetCalls(ctx)); err != nil {
		return 0, err
	}
	return s.stat(ctx, "used_memory")
}
