package redistest

import (
	"os"
	"os/exec"
	"runtime"
	"time"
)

// Child is a process that, on Linux, cannot outlive the one that spawned it.
type Child struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// Spawn starts cmd and reaps it when it ends.
func Spawn(cmd *exec.Cmd) (*Child, error) {
	c := &Child{cmd: cmd, done: make(chan struct{})}
	dieWithParent(cmd)
	cmd.WaitDelay = time.Second
	started := make(chan error)
	go func() {
		// The kernel's idea of the parent is this thread, so it has to last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

// Done is closed when the process has ended.
func (c *Child) Done() <-chan struct{} { return c.done }

// Exited reports whether the process has ended.
func (c *Child) Exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Signal sends sig, unless the process has ended.
func (c *Child) Signal(sig os.Signal) { _ = c.cmd.Process.Signal(sig) }

// Kill is kill -9. It returns when the process is gone.
func (c *Child) Kill() {
	c.Signal(os.Kill)
	<-c.done
}

// Pause freezes the process.
func (c *Child) Pause() { c.Signal(pauseSignal) }

// Resume undoes Pause.
func (c *Child) Resume() { c.Signal(resumeSignal) }
