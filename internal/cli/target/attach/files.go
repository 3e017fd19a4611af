package attach

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
	"jprof/internal/shared/safepath"
)

// locate opens a path as the process sees it, with the rights of its user. No link leads out of its root.
func (p *Process) locate(path string) (handle *safepath.Handle, err error) {
	root, err := safepath.RootOf(p.PID)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = p.asUser(func() (err error) {
		handle, err = safepath.OpenIn(root, path)
		return err
	})
	return handle, err
}

// open opens one of the process's regular files for reading.
func (p *Process) open(path string) (file *os.File, err error) {
	handle, err := p.locate(path)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	err = p.asUser(func() (err error) {
		file, err = handle.OpenRegular(os.O_RDONLY)
		return err
	})
	return file, describe("open", path, err)
}

func (p *Process) readFile(path string, limit int64) ([]byte, error) {
	file, err := p.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// create makes a new file in one of the process's folders, and returns a function that removes it.
func (p *Process) create(path, name string, content io.Reader) (remove func(), err error) {
	folder, err := p.Folder(path)
	if err != nil {
		return nil, err
	}
	remove = func() {
		_ = folder.Remove(name)
		folder.Close()
	}
	_ = folder.Remove(name)
	file, err := folder.open(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err == nil {
		_, err = io.Copy(file, content)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		remove()
		return nil, describe("write to its", path, err)
	}
	return remove, nil
}

var errNoSocket = errors.New("no socket")

// dial connects to a socket in the process's /tmp, if it is the process itself that listens there.
func (p *Process) dial(name string) (conn *os.File, err error) {
	path := filepath.Join(control.Folder, name)
	folder, err := p.locate(control.Folder)
	if err != nil {
		return nil, fmt.Errorf("attaching needs a %s, and it has none that it can use: %w", control.Folder, err)
	}
	defer folder.Close()
	var listener int
	err = p.asUser(func() error {
		socket, err := folder.Child(name)
		if err != nil {
			return err
		}
		defer socket.Close()
		if socket.Type() != unix.S_IFSOCK {
			return errors.New("it is not a socket; remove it")
		}
		conn, listener, err = control.Dial(socket.Path())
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

// describe puts the path that the user knows in the place of one through /proc.
func describe(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}
