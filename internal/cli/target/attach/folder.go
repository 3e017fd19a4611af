package attach

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/safepath"
)

// Folder is kept open, so it stays usable after a rename, and after its JVM's container has ended.
type Folder struct {
	Path string // for messages

	handle *safepath.Handle
	user
}

func newFolder(path string, handle *safepath.Handle, u user) (*Folder, error) {
	if handle.Type() != unix.S_IFDIR {
		handle.Close()
		return nil, describe("open", path, unix.ENOTDIR)
	}
	return &Folder{path, handle, u}, nil
}

// OpenFolder opens a folder that is used with our own rights.
func OpenFolder(path string) (*Folder, error) {
	handle, err := safepath.Open(path)
	if err != nil {
		return nil, err
	}
	return newFolder(path, handle, user{UID: os.Geteuid(), gid: os.Getegid()})
}

// Folder opens one of the process's folders, which is used with the rights of the process's user.
func (p *Process) Folder(path string) (*Folder, error) {
	handle, err := p.locate(path)
	if err != nil {
		return nil, err
	}
	if !p.SharesFiles() {
		path = p.path("root") + path
	}
	return newFolder(path, handle, p.user)
}

// Child opens a folder in f, which is used with the rights of its owner. It follows no link.
func (f *Folder) Child(name string) (*Folder, error) {
	handle, err := f.handle.Child(name)
	if err != nil {
		return nil, f.Describe("open", name, err)
	}
	return newFolder(filepath.Join(f.Path, name), handle, user{UID: handle.UID, gid: handle.GID})
}

// Use runs do with the folder's rights. at gives the path of a name in the folder.
func (f *Folder) Use(do func(at func(name string) string) error) error {
	return f.asUser(func() error { return do(f.handle.At) })
}

// Names lists the folder.
func (f *Folder) Names() (names []string, err error) {
	err = f.Use(func(at func(string) string) error {
		list, err := os.Open(at("."))
		if err == nil {
			names, err = list.Readdirnames(0)
			_ = list.Close()
		}
		return err
	})
	return names, f.Describe("read", "", err)
}

// Open opens a regular file in the folder. It follows no link.
func (f *Folder) Open(name string, flag int) (*os.File, error) { return f.open(name, flag, 0o666) }

func (f *Folder) open(name string, flag int, perm fs.FileMode) (file *os.File, err error) {
	err = f.asUser(func() (err error) {
		file, err = f.handle.OpenChild(name, flag, perm)
		return err
	})
	return file, f.Describe("open", name, err)
}

// Remove removes a file in the folder.
func (f *Folder) Remove(name string) error {
	return f.Describe("remove", name, f.Use(func(at func(string) string) error { return unix.Unlink(at(name)) }))
}

// RemoveIfEmpty removes the folder itself.
func (f *Folder) RemoveIfEmpty() {
	_ = f.Use(func(at func(string) string) error { return unix.Rmdir(at("../" + filepath.Base(f.Path))) })
}

// Describe adds the path of a file in the folder to an error.
func (f *Folder) Describe(verb, name string, err error) error {
	return describe(verb, filepath.Join(f.Path, name), err)
}

// Stat describes the folder.
func (f *Folder) Stat() (fs.FileInfo, error) { return f.handle.Stat() }

// Close closes the folder.
func (f *Folder) Close() { f.handle.Close() }
