package cli

import (
	"io"
	"os"
)

// Watched reports whether standard output is a terminal.
func Watched() bool { return isTerminal(os.Stdout) }

// RawOutput is standard output for JSON that must reach a file or pipe byte for
// byte. Only on a terminal is it escaped.
func RawOutput() io.Writer {
	if Watched() {
		return escaper{os.Stdout}
	}
	return os.Stdout
}

// OpenInput opens the file at path, or standard input for "-".
func OpenInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}
