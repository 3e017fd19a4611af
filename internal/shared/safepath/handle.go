package safepath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/descriptors"
)

// ErrNotRegular refuses a link, and a pipe or a device, which could make its reader wait.
var ErrNotRegular = errors.New("it is a link, or no regular file")

// Handle refers to one file or folder, whatever is renamed later. It is an O_PATH descriptor, so
// opening it has no effect on a pipe or a device.
type Handle struct {
	UID, GID int // of the owner

	file *os.File
	mode uint32
}

func openAt(folder int, name, path string, flags int) (*Handle, error) {
	fd, err := unix.Openat(folder, name, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &Handle{UID: int(stat.Uid), GID: int(stat.Gid), file: os.NewFile(uintptr(fd), path), mode: stat.Mode}, nil
}

// RootOf opens the root folder of a process, for OpenIn.
func RootOf(pid int) (*Handle, error) {
	path := fmt.Sprintf("/proc/%d/root", pid)
	return openAt(unix.AT_FDCWD, path, path, 0)
}

// Child opens one name in a folder. If that is a link, the result is the link itself.
func (h *Handle) Child(name string) (*Handle, error) {
	return openAt(h.fd(), name, strings.TrimSuffix(h.Name(), "/")+"/"+name, unix.O_NOFOLLOW)
}

// OpenChild is os.OpenFile for a regular file in a folder. It follows no link.
func (h *Handle) OpenChild(name string, flag int, perm fs.FileMode) (*os.File, error) {
	if flag&os.O_CREATE != 0 {
		file, err := os.OpenFile(h.At(name), flag|os.O_EXCL, perm)
		if !errors.Is(err, fs.ErrExist) || flag&os.O_EXCL != 0 {
			return file, err
		}
	}
	child, err := h.Child(name)
	if err != nil {
		return nil, err
	}
	defer child.Close()
	return child.OpenRegular(flag &^ os.O_CREATE)
}

// OpenRegular opens the file for reading or writing, if it is a regular one.
func (h *Handle) OpenRegular(flag int) (*os.File, error) {
	if h.Type() != unix.S_IFREG {
		return nil, ErrNotRegular
	}
	return os.OpenFile(h.Path(), flag, 0)
}

// Name is the path by which the handle was reached, with the targets of links in their place.
func (h *Handle) Name() string { return h.file.Name() }

// Path leads to the file for as long as the handle is open, also on a thread with descriptors of its own.
func (h *Handle) Path() string { return descriptors.Table() + strconv.Itoa(h.fd()) }

// At is the Path of a name in a folder, for calls that follow no link at the end, such as rename.
func (h *Handle) At(name string) string { return h.Path() + "/" + name }

// Type is one of the S_IF constants, such as unix.S_IFDIR.
func (h *Handle) Type() uint32 { return h.mode & unix.S_IFMT }

// Stat describes the file as it is now.
func (h *Handle) Stat() (fs.FileInfo, error) { return h.file.Stat() }

// Close does nothing to a nil Handle.
func (h *Handle) Close() {
	if h != nil {
		_ = h.file.Close()
	}
}

func (h *Handle) fd() int { return int(h.file.Fd()) }

func (h *Handle) isOnProc() bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(h.fd(), &stat) == nil && stat.Type == unix.PROC_SUPER_MAGIC
}
