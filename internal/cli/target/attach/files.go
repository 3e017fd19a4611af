package attach

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
)

// locate gives a handle on a path as the process sees it. No link leads out of its root.
func (p *Process) locate(path string) (handle *os.File, err error) {
	root, err := os.OpenFile(p.path("root"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	var fd int
	err = p.asUser(func() (err error) {
		how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
		fd, err = unix.Openat2(int(root.Fd()), path, &how)
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.EAGAIN) { // before Linux 5.6, or under a filter
			fd, err = openWithoutLinks(int(root.Fd()), path)
		}
		return err
	})
	if err != nil {
		return nil, &fs.PathError{Op: "find", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func openWithoutLinks(root int, path string) (int, error) {
	fd, err := unix.FcntlInt(uintptr(root), unix.F_DUPFD_CLOEXEC, 0)
	for name := range strings.SplitSeq(filepath.Clean("/"+path), "/") {
		if parent := fd; err == nil && name != "" {
			fd, err = unix.Openat(parent, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
			_ = unix.Close(parent)
		}
	}
	return fd, err
}

// through is a path that leads to what a handle holds, whatever has been renamed since.
func through(handle *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", handle.Fd()) }

// open opens a regular file of the process's for reading: a pipe or a device could make us wait.
func (p *Process) open(path string) (file *os.File, err error) {
	handle, err := p.locate(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = handle.Close() }()
	if info, err := handle.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	err = p.asUser(func() (err error) {
		file, err = os.Open(through(handle))
		return err
	})
	return file, err
}

func (p *Process) readFile(path string, limit int64) ([]byte, error) {
	file, err := p.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// create makes a new file in one of the process's folders, and returns the way to remove it.
func (p *Process) create(folder, name string, content io.Reader) (remove func(), err error) {
	handle, err := p.locate(folder)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(through(handle), name)
	remove = func() {
		_ = p.asUser(func() error { return os.Remove(path) })
		_ = handle.Close()
	}
	var file *os.File
	if err = p.asUser(func() (err error) {
		_ = os.Remove(path)
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
		return err
	}); err == nil {
		_, err = io.Copy(file, content)
		err = errors.Join(err, file.Close())
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	if err != nil {
		remove()
		return nil, fmt.Errorf("cannot write to its %s: %w", folder, err)
	}
	return remove, nil
}

var errNoSocket = errors.New("no socket")

// dial connects to a socket in the process's /tmp, if it is the process itself that listens there.
func (p *Process) dial(name string) (conn *os.File, err error) {
	path := filepath.Join(control.Folder, name)
	folder, err := p.locate(control.Folder)
	if err != nil {
		return nil, fmt.Errorf("attaching needs a %s, where it has none that it can use: %w", control.Folder, err)
	}
	defer func() { _ = folder.Close() }()
	var listener int
	err = p.asUser(func() error {
		handle, err := os.OpenFile(filepath.Join(through(folder), name), unix.O_PATH|unix.O_NOFOLLOW, 0)
		if err != nil {
			return err
		}
		defer func() { _ = handle.Close() }()
		if info, err := handle.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket {
			return errors.New("it is not a socket; remove it")
		}
		conn, listener, err = control.Dial(through(handle))
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ECONNREFUSED):
		return nil, errNoSocket
	case err != nil:
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	case listener != p.PID:
		_ = conn.Close()
		return nil, fmt.Errorf("its socket %s belongs to another process; give each JVM a %s of its own", path, control.Folder)
	}
	return conn, nil
}
