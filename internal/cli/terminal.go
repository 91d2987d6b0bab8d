package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// ErrDeclined is what [Confirm] returns for any answer but yes.
var ErrDeclined = errors.New("not confirmed, so nothing was changed")

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Interactive reports whether there is a person to answer [Confirm].
func Interactive() bool { return isTerminal(os.Stdin) }

// Confirm asks a question on standard error, and returns nil if the answer is yes.
func Confirm(ctx context.Context, format string, args ...any) error {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", Escape(fmt.Sprintf(format, args...)))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no input means no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	}
	return ErrDeclined
}

// Progress is a bar on standard error. It shows only on a terminal.
type Progress struct{ bar *progressbar.ProgressBar }

// NewProgress starts a bar that counts tasks up to total, which is 0 if unknown.
func NewProgress(label string, total int64) Progress {
	if !isTerminal(os.Stderr) {
		return Progress{}
	}
	if total <= 0 {
		total = -1
	}
	return Progress{progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(),
		progressbar.OptionShowIts(),
		progressbar.OptionSetItsString("tasks"),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

// Set moves the bar to done. A bar that cannot be drawn is no reason to stop the work.
func (p Progress) Set(done int64) {
	if p.bar != nil {
		_ = p.bar.Set64(done)
	}
}

// Close removes the bar.
func (p Progress) Close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
