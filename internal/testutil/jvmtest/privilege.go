package jvmtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Privilege says what a JVM may do.
type Privilege string

// Levels of privilege. The zero value is the tests' own.
const (
	// Ordinary is a user without capabilities, whom perf_event_paranoid limits.
	Ordinary Privilege = "ordinary"
	// Contained is such a user, for whom perf_event_open fails, as under a container's usual filter.
	Contained Privilege = "contained"
	// Sandboxed is the tests' own user, whom perf_event_open kills, as under systemd's SystemCallFilter.
	Sandboxed Privilege = "sandboxed"
)

const (
	confineFlag = "-jvmtest.confine"
	nobody      = 65534
)

// Wrap starts a command through the calling program, which must begin with ConfineIfAsked.
func (p Privilege) Wrap(command []string) ([]string, error) {
	if p == "" {
		return command, nil
	}
	self, err := os.Executable()
	return append([]string{self, confineFlag, string(p)}, command...), err
}

// ConfineIfAsked returns, unless Wrap has made the program's arguments.
func ConfineIfAsked() {
	if len(os.Args) > 1 && os.Args[1] == confineFlag {
		confine(os.Args[2], os.Args[3:])
	}
}

// confine gives up privilege, and becomes command.
func confine(level string, command []string) {
	runtime.LockOSThread()
	var err error
	if os.Geteuid() == 0 && Privilege(level) != Sandboxed {
		err = errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
	}
	if err == nil && Privilege(level) == Contained {
		err = forbidPerf(unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM))
	} else if Privilege(level) == Sandboxed {
		err = forbidPerf(unix.SECCOMP_RET_KILL_PROCESS)
	}
	if err == nil {
		var path string
		if path, err = exec.LookPath(command[0]); err == nil {
			err = syscall.Exec(path, command, os.Environ())
		}
	}
	fmt.Fprintf(os.Stderr, "cannot run %s as an ordinary user: %v\n", command[0], err)
	os.Exit(1)
}

func forbidPerf(action uint32) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the system call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PERF_EVENT_OPEN, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: action},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
