package redistest

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
)

// Monitor watches a real server that has no password. stop returns the size of
// the largest call since: the words in a plain command, or in all the commands
// that a script ran. Unlike its duration, that is the same on a loaded machine.
func (s *Server) Monitor() (stop func() (words int)) {
	s.t.Helper()
	const last = "redistest stops monitoring"
	conn, err := net.Dial("tcp", s.Addr())
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprint(conn, "MONITOR\r\n")
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, 1<<30)
	if !lines.Scan() || lines.Text() != "+OK" {
		s.t.Fatalf("MONITOR: %q, %v", lines.Text(), lines.Err())
	}

	result := make(chan int, 1)
	go func() {
		largest, script := 0, 0
		for lines.Scan() && !bytes.Contains(lines.Bytes(), []byte(last)) {
			source, command, _ := bytes.Cut(lines.Bytes(), []byte("] "))
			words := bytes.Count(command, []byte(`" "`)) + 1
			if bytes.HasSuffix(source, []byte(" lua")) {
				script += words
			} else {
				script = 0
			}
			largest = max(largest, words, script)
		}
		result <- largest
	}()
	return func() int {
		s.Do("echo", last)
		return <-result
	}
}
