package redistest

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// process is a real server's command line, and its latest run.
type process struct {
	binary string
	dir    string
	args   []string
	run    *Child
}

// Real starts a real server with no persistence. args are added to its command
// line, as in Real(t, "--maxmemory", "8mb").
func Real(t testing.TB, args ...string) *Server {
	t.Helper()
	port := reservePort(t)
	u := url.URL{Scheme: "redis", Host: loopback + ":" + port}
	if i := slices.Index(args, "--requirepass"); i >= 0 {
		u.User = url.UserPassword("", args[i+1])
	}
	return launch(t, u, "", append([]string{"--port", port}, args...))
}

// Durable starts a real server that writes every change to disk before it
// answers, so that it keeps its data through Kill and Restart.
func Durable(t testing.TB, args ...string) *Server {
	t.Helper()
	return Real(t, append([]string{"--appendonly", "yes", "--appendfsync", "always"}, args...)...)
}

// Socket starts a real server that also listens on a unix socket, and returns
// the socket's URL with it.
func Socket(t testing.TB) (*Server, string) {
	t.Helper()
	s := Real(t, "--unixsocket", "redis.sock")
	return s, "unix://" + filepath.Join(s.process.dir, "redis.sock")
}

func binary(t testing.TB) string {
	t.Helper()
	chosen := os.Getenv("REBOUND_TEST_SERVER")
	path, err := exec.LookPath(cmp.Or(chosen, "redis-server"))
	if err != nil && chosen == "" && os.Getenv("REBOUND_TEST_REQUIRE") == "" {
		t.Skip("needs redis-server on PATH")
	}
	must(t, err)
	return path
}

func launch(t testing.TB, u url.URL, config string, args []string) *Server {
	t.Helper()
	p := &process{binary: binary(t)}
	// The path of t.TempDir can be too long for a socket.
	dir, err := os.MkdirTemp("", "redistest") //nolint:usetesting // see above
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	file := filepath.Join(dir, "redis.conf")
	must(t, os.WriteFile(file, []byte(config), 0o600))
	p.dir = dir
	p.args = append([]string{file}, args...)
	p.args = append(p.args, "--bind", loopback, "--dir", dir, "--logfile", "log")
	if !slices.Contains(args, "--sentinel") {
		p.args = slices.Insert(p.args, 1, "--save", "", "--repl-diskless-sync-delay", "0")
	}

	s := newServer(t, u)
	s.process = p
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Start runs a killed server again, on the same port and files, and returns
// once it has loaded its data.
func (s *Server) Start() {
	s.t.Helper()
	p := s.real()
	var complaints strings.Builder
	cmd := exec.Command(p.binary, p.args...)
	cmd.Stderr = &complaints
	run, err := Spawn(cmd)
	must(s.t, err)
	p.run = run
	Eventually(s.t, "the server to start", func() bool {
		if run.Exited() {
			s.t.Fatalf("%s did not start:\n%s%s", p.binary, &complaints, s.Log())
		}
		return listening(s.Addr()) && s.client.Ping(s.t.Context()).Err() == nil
	})
}

// Kill ends the server as a power cut would, and returns when it is gone.
func (s *Server) Kill() {
	if run := s.real().run; run != nil {
		run.Kill()
	}
}

// Restart is Kill and then Start. Only a Durable server keeps its data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.Start()
}

// Pause freezes the server: connections stay open, and nothing answers.
func (s *Server) Pause() { s.real().run.Pause() }

// Resume undoes Pause.
func (s *Server) Resume() { s.real().run.Resume() }

// Log is what the server has logged.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.real().dir, "log"))
	return string(log)
}

func (s *Server) real() *process {
	if s.process == nil {
		s.t.Fatal("only a real server has a process")
	}
	return s.process
}
