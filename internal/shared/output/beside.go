package output

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const suffix = ".pb.gz"

func (f *File) datedPrefix() string { return strings.TrimSuffix(f.defaultName, suffix) + "-" }

// publishBeside gives a profile the default name, and moves any other file with that name to a dated one.
// Processes that share a folder each keep one file. A profile that has been moved aside is updated under
// its dated name, and takes the default name back when it is final. A lock on the folder orders these
// moves; on a file system without locks, they can race.
func (f *File) publishBeside(temporary string, final bool) error {
	folder, _ := os.Open(f.folder) // a folder may let us write and not read
	if folder != nil {
		defer func() { _ = folder.Close() }()
		Lock(folder, time.Second)
	}
	own := f.findOwn(folder)
	name := cmp.Or(own, f.defaultName)
	if final {
		name = f.defaultName
	}
	if old, err := os.Lstat(f.at(name)); err == nil && name != own {
		switch err := os.Rename(f.at(name), f.datedPath(old.ModTime())); {
		case errors.Is(err, unix.EBUSY): // a mount point stays, and is written only if that loses nothing
			if old.Size() > 0 {
				name = cmp.Or(own, filepath.Base(f.datedPath(time.Now())))
			}
		case err != nil:
			return err
		}
	}
	if err := publish(temporary, f.at(name), final); err != nil {
		return err
	}
	if own != "" && own != name {
		_ = os.Remove(f.at(own))
	}
	f.path = filepath.Join(filepath.Dir(f.path), name)
	f.written, _ = os.Lstat(f.at(name))
	return nil
}

// Lock takes a folder's lock until it is closed, unless another process holds it for too long.
func Lock(folder *os.File, timeout time.Duration) {
	for end := time.Now().Add(timeout); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		if !errors.Is(unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return
		}
	}
}

// findOwn gives the present name of the file that the last write left, or "".
func (f *File) findOwn(folder *os.File) string {
	if f.written == nil {
		return ""
	}
	// A new file may reuse the inode number of a deleted one.
	isOwn := func(name string) bool {
		info, err := os.Lstat(f.at(name))
		return err == nil && os.SameFile(info, f.written) && info.ModTime().Equal(f.written.ModTime())
	}
	if name := filepath.Base(f.path); isOwn(name) {
		return name
	}
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if strings.HasPrefix(name, f.datedPrefix()) && isOwn(name) {
			return name
		}
	}
	return ""
}

func (f *File) datedPath(t time.Time) string {
	stem := f.at(f.datedPrefix() + t.Format(timeLayout))
	path := stem + suffix
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = fmt.Sprintf("%s-%d%s", stem, n, suffix)
	}
}
