package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"golang.org/x/sys/unix"
)

// Watch runs a command on our standard streams, from the calling thread, and passes signals on to
// it. Its JVMs get javaOptions. observe runs meanwhile, on another goroutine. The command is not
// reaped until observe returns, so its files in /proc outlast its end. The status is as a shell gives it.
func Watch(command, javaOptions, environment []string, observe func(pid int, ended <-chan struct{})) (status int, err error) {
	var words []string
	for _, option := range javaOptions {
		words = append(words, quote(option))
	}
	signals := forwarded()
	cmd, status, err := start(command, append(javaEnvironment(strings.Join(words, " ")), environment...))
	if err != nil {
		return status, err
	}
	ended, observed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(observed)
		observe(cmd.Process.Pid, ended)
	}()
	go func() {
		defer close(ended)
		for errors.Is(unix.Waitid(unix.P_PID, cmd.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
	}()
	for {
		select {
		case s := <-signals:
			if !typedAtTerminal(s) {
				_ = cmd.Process.Signal(s) // it fails only if the command has just ended
			}
		case <-ended:
			<-observed
			var result unix.WaitStatus
			_, err := unix.Wait4(cmd.Process.Pid, &result, 0, nil)
			return shellStatus(result), err
		}
	}
}

// javaEnvironment adds to what the user has set. Every JVM reads JAVA_TOOL_OPTIONS, however it is
// started. A Gradle daemon would hide the build: one that exists is none of the command's, and a new
// one would not end with the command.
func javaEnvironment(options string) []string {
	with := func(name, word string) string { return name + "=" + strings.TrimSpace(os.Getenv(name)+" "+word) }
	environment := append(os.Environ(), with("GRADLE_OPTS", "-Dorg.gradle.daemon=false"))
	if options == "" { // a JVM announces even an empty variable
		return environment
	}
	return append(environment, with("JAVA_TOOL_OPTIONS", options))
}

// forwarded catches the signals that are meant for the command.
func forwarded() <-chan os.Signal {
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(s) { // as under nohup, which the command must inherit
			signal.Notify(signals, s)
		}
	}
	return signals
}

// start gives a shell's status for a command that cannot be run.
func start(command, environment []string) (cmd *exec.Cmd, status int, err error) {
	cmd = exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, environment
	if err = cmd.Start(); err == nil {
		return cmd, 0, nil
	}
	status = 126
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = 127
	}
	return nil, status, fmt.Errorf("cannot run %s: %w", command[0], cmp.Or(errors.Unwrap(err), err))
}

func shellStatus(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
