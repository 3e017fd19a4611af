package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// Result says how a command ended.
type Result struct {
	Status    int  // as a shell gives it
	Survivors bool // processes that the command started are still running
}

// Run runs the command on our standard streams and passes signals on to it. When it has ended, Run
// waits up to timeout for what it leaves behind, such as a JVM that is still writing its profile.
// It ends no process. Run reaps every child of this process, so call it only from a command.
func (l *Launch) Run(command []string, timeout time.Duration) (Result, error) {
	// Orphans become our children, so having no child means that no JVM is left.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return Result{Status: 126}, fmt.Errorf("cannot follow the command's processes: %w", err)
	}
	signals, exits := forwarded(), make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	defer signal.Stop(exits)
	cmd, status, err := start(command, l.environment())
	if err != nil {
		return Result{Status: status}, err
	}

	result := Result{Survivors: true}
	var deadline <-chan time.Time // set once the command has ended
	for result.Survivors {
		select {
		case <-exits:
			result.Survivors = reap(func(pid, status int) {
				if pid == cmd.Process.Pid && deadline == nil {
					result.Status, deadline = status, time.After(timeout)
				}
			})
		case s := <-signals:
			if deadline != nil {
				return result, nil
			}
			if !typedAtTerminal(s) {
				_ = cmd.Process.Signal(s) // it fails only if the command has just ended
			}
		case <-deadline:
			return result, nil
		}
	}
	return result, nil
}

// reap collects the children that have ended, and reports whether any is left.
func reap(ended func(pid, status int)) bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
		ended(pid, shellStatus(status))
	}
}

// typedAtTerminal is true of Ctrl-C and Ctrl-\ in the foreground. The terminal sends those to the
// command as well, which must not get them twice.
func typedAtTerminal(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = tty.Close() }()
	foreground, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}
