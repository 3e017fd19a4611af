package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Folder is held open, so it outlasts a rename and its JVM's container.
type Folder struct {
	Path string // for messages

	handle *os.File
	user
}

// OpenFolder gives a folder that is used with our own rights.
func OpenFolder(path string) (*Folder, error) {
	handle, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	return &Folder{path, handle, user{UID: os.Geteuid(), gid: os.Getegid()}}, err
}

// Folder gives one of the process's, which is used with the rights of its user.
func (p *Process) Folder(path string) (*Folder, error) {
	handle, err := p.locate(path)
	if !p.SharesFiles() {
		path = p.path("root") + path
	}
	return &Folder{path, handle, p.user}, err
}

// Child gives a folder in f, which is used with the rights of its owner. It follows no link.
func (f *Folder) Child(name string) (*Folder, error) {
	handle, err := os.OpenFile(through(f.handle)+"/"+name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	child := &Folder{Path: filepath.Join(f.Path, name), handle: handle}
	info, err := child.Stat()
	if err != nil {
		child.Close()
		return nil, err
	}
	owner := info.Sys().(*syscall.Stat_t)
	child.UID, child.gid = int(owner.Uid), int(owner.Gid)
	return child, nil
}

// Use runs do with the folder's rights, and with the way to name a file in it.
func (f *Folder) Use(do func(at func(name string) string) error) error {
	return f.asUser(func() error { return do(func(name string) string { return through(f.handle) + "/" + name }) })
}

// Names lists the folder.
func (f *Folder) Names() (names []string, err error) {
	err = f.Use(func(at func(string) string) error {
		list, err := os.OpenFile(at("."), unix.O_DIRECTORY, 0)
		if err == nil {
			names, err = list.Readdirnames(0)
			_ = list.Close()
		}
		return err
	})
	return names, f.Describe("read", "", err)
}

// Open opens a regular file in the folder. It follows no link, and waits for no pipe.
func (f *Folder) Open(name string, flag int) (file *os.File, err error) {
	if err = f.Use(func(at func(string) string) error {
		file, err = os.OpenFile(at(name), flag|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0o666)
		return err
	}); err == nil {
		if info, statErr := file.Stat(); statErr != nil || !info.Mode().IsRegular() {
			_ = file.Close()
			err = errNotFile
		}
	} else if errors.Is(err, unix.ELOOP) {
		err = errNotFile
	}
	return file, f.Describe("open", name, err)
}

var errNotFile = errors.New("it is a link, or no regular file")

// Remove removes a file in the folder.
func (f *Folder) Remove(name string) error {
	return f.Describe("remove", name, f.Use(func(at func(string) string) error { return unix.Unlink(at(name)) }))
}

// RemoveIfEmpty removes the folder itself.
func (f *Folder) RemoveIfEmpty() {
	_ = f.Use(func(at func(string) string) error { return unix.Rmdir(at("../" + filepath.Base(f.Path))) })
}

// Describe names a file as the user knows it.
func (f *Folder) Describe(verb, name string, err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	} else if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, filepath.Join(f.Path, name), err)
}

// Stat describes the folder.
func (f *Folder) Stat() (fs.FileInfo, error) { return f.handle.Stat() }

// Close lets go of the folder.
func (f *Folder) Close() { _ = f.handle.Close() }
