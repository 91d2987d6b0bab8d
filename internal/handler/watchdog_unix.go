//go:build unix

package handler

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// A watchdog is a shell that kills the groups of running commands when the worker
// ends, by whatever means: it sees the end of a pipe that the worker holds open.
// The kernel's parent-death signal would reach only each group's first process.
type watchdog struct{ pipe *os.File }

// enrol comes before each command. The command's shell names its own group while
// it still holds the pipe, so at no moment does a command run unwatched.
const enrol = `echo + -$$ >&3; exec 3>&-; `

const watch = `trap '' HUP INT TERM
groups=' '
while read -r change group; do
	case $change$groups in
	+*) groups="$groups$group " ;;
	*" $group "*) groups="${groups%% $group *} ${groups#* $group }" ;;
	esac
done
for group in $groups; do kill -s KILL -- "$group"; done`

// sharedWatchdog lives as long as the process.
var sharedWatchdog = sync.OnceValues(func() (*watchdog, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	shell := func() *exec.Cmd {
		cmd := exec.Command("sh", "-c", watch)
		cmd.Stdin, cmd.SysProcAttr = r, &syscall.SysProcAttr{Setpgid: true}
		return cmd
	}
	first := shell()
	if err := first.Start(); err != nil {
		return nil, err
	}
	go func() {
		// If the shell is killed another takes over, or commands would block on a full pipe.
		for _ = first.Wait(); ; _ = shell().Run() {
			time.Sleep(time.Second)
		}
	}()
	return &watchdog{w}, nil
})

// release forgets the group that pid leads, whose number may be used again.
func (w *watchdog) release(pid int) {
	fmt.Fprintf(w.pipe, "- -%d\n", pid)
}
