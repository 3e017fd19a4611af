// Package safepath opens paths through folders that another user controls. It opens one name at a time
// and keeps each folder open meanwhile, so a rename or a new link cannot redirect it between a check
// and the use.
//
// os.Root does not serve here: it refuses absolute links, and needs permission to list every folder.
// openat2 needs Linux 5.6. Neither can follow a link or refuse it by its owner.
package safepath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the most links in one path, as in Linux.
const maxLinks = 40

// Entry is the end of a path.
type Entry struct {
	Folder *Handle
	Name   string
	File   *Handle // nil if Folder has no such name
	// IsDescriptor is true of a path that ends in an open descriptor, as /dev/stdout does.
	IsDescriptor bool
}

// Close closes both handles.
func (e Entry) Close() {
	e.Folder.Close()
	e.File.Close()
}

// Locate finds a path whose last name need not exist. It follows only links that Trusts allows.
func Locate(path string) (Entry, error) { return (&walker{root: "/"}).walk(path) }

// Open is Locate for a file or a folder that must exist.
func Open(path string) (*Handle, error) { return (&walker{root: "/"}).open(path) }

// OpenIn opens a path as a process with this root folder would. It follows anybody's links, and none
// leads out of root.
func OpenIn(root *Handle, path string) (*Handle, error) {
	return (&walker{root: root.Path(), confined: true}).open("/" + path)
}

// Trusts reports whether a link or a pipe in a folder may decide where our writes go. Root trusts only
// its own. An ordinary user also trusts other users', except in a folder that anybody can write to.
func Trusts(folder, entry *Handle) bool {
	user := os.Geteuid()
	return entry.UID == 0 || entry.UID == user || user != 0 && folder.mode&unix.S_IWOTH == 0
}

// UntrustedError refuses a path because of something that another user has put there.
type UntrustedError string

func (e UntrustedError) Error() string { return string(e) }

type walker struct {
	root     string
	confined bool

	folders []*Handle // from where the walk began to where it is
	names   []string  // that are left to open
	links   int
}

func (w *walker) open(path string) (*Handle, error) {
	entry, err := w.walk(path)
	if err != nil {
		return nil, err
	}
	entry.Folder.Close()
	if entry.File == nil {
		return nil, &fs.PathError{Op: "find", Path: path, Err: unix.ENOENT}
	}
	return entry.File, nil
}

func (w *walker) walk(path string) (entry Entry, err error) {
	defer w.closeFolders()
	err = w.push(path)
	for err == nil && entry.Folder == nil {
		entry, err = w.step()
	}
	if err != nil {
		return Entry{}, &fs.PathError{Op: "find", Path: path, Err: err}
	}
	return entry, nil
}

// push puts a path, or a link's target, before the names that are left.
func (w *walker) push(target string) error {
	w.names = append(strings.Split(target, "/"), w.names...)
	start := "."
	if path.IsAbs(target) {
		w.closeFolders()
		start = w.root
	} else if len(w.folders) > 0 {
		return nil
	}
	folder, err := openAt(unix.AT_FDCWD, start, start, 0)
	if err == nil {
		w.folders = append(w.folders, folder)
	}
	return err
}

// step opens the next name. It gives an Entry when that is the last.
func (w *walker) step() (entry Entry, err error) {
	name := w.names[0]
	w.names = w.names[1:]
	// In a root, ".." goes back the way we came, because the folder may have been moved out since.
	if name == ".." && w.confined && len(w.folders) > 1 {
		w.pop().Close()
	}
	if name == "" || name == ".." && w.confined {
		name = "."
	}
	folder, isLast := w.folders[len(w.folders)-1], len(w.names) == 0
	if name == "." && !isLast {
		return Entry{}, nil
	}
	next, err := folder.Child(name)
	if err == nil && next.Type() == unix.S_IFLNK {
		entry.IsDescriptor = true
		if next, err = w.follow(folder, name, next); next == nil {
			return Entry{}, err
		}
	}
	switch {
	case isLast && (err == nil || errors.Is(err, unix.ENOENT)):
		entry.Folder, entry.Name, entry.File = w.pop(), name, next
		return entry, nil
	case err == nil && next.Type() != unix.S_IFDIR:
		next.Close()
		err = unix.ENOTDIR
	case err == nil:
		if !w.confined { // only a confined walk goes back, and descriptors may be scarce
			w.closeFolders()
		}
		w.folders = append(w.folders, next)
	}
	return Entry{}, err
}

// follow closes a link, and pushes its target. A link in /proc, such as that of a descriptor, may have
// no path for a target. The kernel follows those, and follow gives the result.
func (w *walker) follow(folder *Handle, name string, link *Handle) (*Handle, error) {
	defer link.Close()
	if w.links++; w.links > maxLinks {
		return nil, unix.ELOOP
	}
	// In a user namespace, the owner of /proc/self is unknown.
	isProc := !w.confined && folder.isOnProc()
	if !w.confined && !Trusts(folder, link) && (!isProc || name != "self") {
		return nil, UntrustedError(fmt.Sprintf("%s is a link that user %d has made; name its target, if you trust it", name, link.UID))
	}
	if isProc {
		return openAt(folder.fd(), name, link.Name(), 0)
	}
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(link.fd(), "", target)
	if err != nil {
		return nil, err
	}
	return nil, w.push(string(target[:n]))
}

func (w *walker) pop() *Handle {
	last := w.folders[len(w.folders)-1]
	w.folders = w.folders[:len(w.folders)-1]
	return last
}

func (w *walker) closeFolders() {
	for len(w.folders) > 0 {
		w.pop().Close()
	}
}
