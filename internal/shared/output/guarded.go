package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Guarded is Profile for a caller who must not be led astray by another user. It follows no link of
// that user's, and holds on to the folder, so that a link planted later changes nothing.
func Guarded(pattern string, pid, user int) (*File, error) {
	return profile(pattern, pid, func(path string) (*File, error) {
		parent, name := filepath.Split(path)
		folder, err := openFolder(parent, user)
		if err != nil {
			return nil, describe(path, err)
		}
		kind, err := inspect(folder, name, user)
		if err != nil {
			_ = folder.Close()
			return nil, describe(path, err)
		}
		if name == "" || kind != 0 && kind != unix.S_IFREG {
			_ = folder.Close()
			return New(path)
		}
		f := &File{folder: fmt.Sprintf("/proc/self/fd/%d", folder.Fd()), pinned: folder}
		if f.Path, err = filepath.Abs(path); err == nil {
			err = f.probe()
		}
		return f, describe(path, err)
	})
}

func openFolder(path string, user int) (*os.File, error) {
	start := "."
	if filepath.IsAbs(path) {
		start = "/"
	}
	folder, err := os.OpenFile(start, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		flags, fd := unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0
		kind, err := inspect(folder, name, user)
		if kind != unix.S_IFLNK {
			flags |= unix.O_NOFOLLOW
		}
		if err == nil {
			fd, err = unix.Openat(int(folder.Fd()), name, flags, 0)
		}
		if _ = folder.Close(); err != nil {
			return nil, err
		}
		folder = os.NewFile(uintptr(fd), name)
	}
	return folder, nil
}

// inspect gives the type of a folder's entry, or 0 if there is none. It refuses user's links and pipes.
func inspect(folder *os.File, name string, user int) (kind uint32, err error) {
	var stat unix.Stat_t
	if unix.Fstatat(int(folder.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		kind = stat.Mode & unix.S_IFMT
	}
	if int(stat.Uid) == user && (kind == unix.S_IFLNK || kind == unix.S_IFIFO) {
		err = fmt.Errorf("%s is a link or a pipe that the JVM's user has made; name another file", name)
	}
	return kind, err
}
