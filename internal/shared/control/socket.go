package control

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Folder holds the socket. HotSpot keeps its own there too, whatever java.io.tmpdir says.
const Folder = "/tmp"

// SocketName names the socket of the agent in a process. It includes the pid namespace, since containers
// may share one /tmp, and each has a process 1.
func SocketName(namespace uint64, pid int) string { return socketPrefix(namespace) + strconv.Itoa(pid) }

func socketPrefix(namespace uint64) string { return fmt.Sprintf(".jprof-%d-", namespace) }

// IsSocketName reports whether SocketName could have made a name.
func IsSocketName(name string) bool {
	var namespace uint64
	var pid int
	_, err := fmt.Sscanf(name, ".jprof-%d-%d", &namespace, &pid)
	return err == nil && name == SocketName(namespace, pid)
}

// OwnSocketName is the SocketName of the calling process.
func OwnSocketName() (string, error) {
	namespace, err := ownNamespace()
	return SocketName(namespace, os.Getpid()), err
}

func ownNamespace() (uint64, error) {
	var namespace unix.Stat_t
	err := unix.Stat("/proc/self/ns/pid", &namespace)
	return namespace.Ino, err
}

// Listener is the agent's socket.
type Listener struct {
	file         *os.File
	path, prefix string
}

// Listen makes this process's socket, in place of any that an earlier process has left.
func Listen() (*Listener, error) {
	namespace, err := ownNamespace()
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(Folder, SocketName(namespace, os.Getpid()))
	_ = unix.Unlink(path)
	// The file takes its mode from the socket, so it is never open to others.
	if err = unix.Fchmod(fd, 0o600); err == nil {
		err = unix.Bind(fd, &unix.SockaddrUnix{Name: path})
	}
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &Listener{os.NewFile(uintptr(fd), path), path, filepath.Join(Folder, socketPrefix(namespace))}, nil
}

// Accept waits for a connection from this process's user or from root. It fails only after Close.
func (l *Listener) Accept() (*Conn, error) {
	raw, err := l.file.SyscallConn()
	for err == nil {
		var fd int
		var failure error
		if err = raw.Read(func(listener uintptr) bool {
			fd, _, failure = unix.Accept4(int(listener), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			return !errors.Is(failure, unix.EAGAIN)
		}); err != nil {
			break
		}
		if failure != nil {
			time.Sleep(100 * time.Millisecond) // the application may free a descriptor
		} else if peer, err := peerOf(fd); err == nil && (peer.Uid == 0 || int(peer.Uid) == os.Geteuid()) {
			return NewConn(os.NewFile(uintptr(fd), l.path)), nil
		} else {
			_ = unix.Close(fd)
		}
	}
	return nil, err
}

// RemoveStale removes the sockets that killed JVMs have left.
func (l *Listener) RemoveStale() {
	paths, _ := filepath.Glob(l.prefix + "*")
	for _, path := range paths {
		if pid, err := strconv.Atoi(strings.TrimPrefix(path, l.prefix)); err == nil && errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			_ = unix.Unlink(path)
		}
	}
}

// Exists reports whether the socket is still in its folder.
func (l *Listener) Exists() bool { return unix.Access(l.path, unix.F_OK) == nil }

// Close removes the socket.
func (l *Listener) Close() {
	_ = unix.Unlink(l.path)
	_ = l.file.Close()
}

// Dial connects to a socket, and gives the id of the process that listens on it.
func Dial(path string) (*os.File, int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	var peer *unix.Ucred
	if err = unix.Connect(fd, &unix.SockaddrUnix{Name: path}); err == nil {
		peer, err = peerOf(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, 0, err
	}
	return os.NewFile(uintptr(fd), "socket"), int(peer.Pid), nil
}

func peerOf(fd int) (*unix.Ucred, error) {
	return unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
}
