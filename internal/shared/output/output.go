// Package output puts files on disk without losing any: it expands a name, checks it early, and
// replaces a file atomically.
package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/descriptors"
	"jprof/internal/shared/options"
	"jprof/internal/shared/safepath"
)

const timeLayout = "20060102-150405"

// File is a place that a file can be written to, again and again. Another user cannot redirect it with
// a link or a pipe, before it is checked or later: both the CLI and a JVM may run as root in other users' folders.
type File struct {
	path string // absolute
	// place is the file's folder, or the stream itself. Each write finds it again, so that a build may
	// delete its output folder and make a new one.
	place       string
	folder      string      // during a write, a path to the open folder
	isStream    bool        // a device or a pipe, which a rename would destroy
	defaultName string      // set if the user has named no file; no other file is replaced under this name
	written     fs.FileInfo // what the last write left under that name or beside it
}

// Profile prepares the place of a profile. In pattern, %p is the process id, %t the time and %% a
// percent sign. An empty pattern is the default name, under which no earlier profile is replaced.
func Profile(pattern string, pid int) (*File, error) {
	if pattern != "" {
		return New(expand(pattern, pid))
	}
	f, err := New(options.DefaultFile)
	if err == nil {
		f.defaultName = filepath.Base(f.path)
	}
	return f, err
}

func expand(pattern string, pid int) string {
	return strings.NewReplacer("%%", "%", "%p", strconv.Itoa(pid), "%t", time.Now().Format(timeLayout)).Replace(pattern)
}

// New checks that a file can be written at path.
func New(path string) (*File, error) {
	f := &File{}
	if err := descriptors.Ensure(func() error { return f.check(path) }); err != nil {
		return nil, describe(path, err)
	}
	return f, nil
}

func (f *File) check(path string) error {
	entry, err := locate(path)
	if err != nil {
		return err
	}
	defer entry.Close()
	f.isStream = isStream(entry)
	if f.isStream {
		f.place = path
		f.path, err = filepath.Abs(path)
		return err
	}
	f.place, f.folder = entry.Folder.Name(), entry.Folder.Path()
	if f.path, err = filepath.Abs(f.place + "/" + entry.Name); err != nil {
		return err
	}
	w, err := f.temporary()
	if err != nil {
		return err
	}
	return errors.Join(w.Close(), os.Remove(w.Name()))
}

// Path is absolute. It follows a profile that another process has moved aside.
func (f *File) Path() string { return f.path }

// MakeAbsolute keeps the file in its place if the process changes its working folder.
func (f *File) MakeAbsolute() {
	f.place = f.path
	if !f.isStream {
		f.place = filepath.Dir(f.path)
	}
}

// Bytes writes content that is ready.
func Bytes(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// Write replaces the file with what fill writes. A reader sees the old file or the whole new one,
// unless the file is a mount point.
func (f *File) Write(fill func(io.Writer) error) error {
	if f.isStream {
		return describe(f.path, descriptors.Ensure(func() error { return f.stream(fill) }))
	}
	return describe(f.path, f.replace(fill, true))
}

// TakesUpdates is false for a device or a pipe, whose content cannot be replaced.
func (f *File) TakesUpdates() bool { return !f.isStream }

// Update is Write for a profile that is not finished. One that has been moved aside stays there.
func (f *File) Update(fill func(io.Writer) error) error {
	if !f.TakesUpdates() {
		return nil
	}
	return describe(f.path, f.replace(fill, false))
}

// Create replaces the file with an empty one and opens it, for output that is read while it grows. It
// needs a free descriptor.
func (f *File) Create() (*os.File, error) {
	if f.isStream {
		w, err := openStream(f.place)
		return w, describe(f.path, err)
	}
	folder, err := safepath.Open(f.place)
	if err != nil {
		return nil, describe(f.path, errors.Unwrap(err))
	}
	defer folder.Close()
	path := folder.At(filepath.Base(f.path))
	if errors.Is(unix.Unlink(path), unix.EBUSY) {
		w, err := emptyMounted(path)
		return w, describe(f.path, err)
	}
	w, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return w, describe(f.path, err)
}

func (f *File) stream(fill func(io.Writer) error) error {
	w, err := openStream(f.place)
	if err != nil {
		return err
	}
	return errors.Join(fill(w), w.Close())
}

func (f *File) replace(fill func(io.Writer) error, final bool) error {
	return inFolder(f.place, func(folder string) error {
		f.folder = folder
		return f.writeAndRename(fill, final)
	})
}

func (f *File) writeAndRename(fill func(io.Writer) error, final bool) error {
	w, err := f.temporary()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(w.Name()) }()
	if err := errors.Join(fill(w), w.Close()); err != nil {
		return err
	}
	if f.defaultName != "" {
		return f.publishBeside(w.Name(), final)
	}
	return publish(w.Name(), f.at(filepath.Base(f.path)), final)
}

// publish atomically gives a temporary file its name. The caller then removes whatever has the temporary name.
//
// When a rename replaces a file, ext4 and btrfs allocate the new one's blocks and start writing them to
// the disk, and the next replacement has to free them. That protects a final profile from a power
// failure. An unfinished one is replaced within seconds, so it swaps names with its predecessor, and
// stays in the page cache. Some file systems, such as NFS, cannot swap.
func publish(temporary, path string, final bool) error {
	if old, err := os.Lstat(path); !final && err == nil && old.Mode().IsRegular() &&
		unix.Renameat2(unix.AT_FDCWD, temporary, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	err := os.Rename(temporary, path)
	if errors.Is(err, unix.EBUSY) {
		return copyToMounted(temporary, path)
	}
	return err
}

func (f *File) at(name string) string { return filepath.Join(f.folder, name) }

// temporary differs from os.CreateTemp in that the umask decides who may read the file.
func (f *File) temporary() (*os.File, error) {
	return os.OpenFile(f.at(fmt.Sprintf(".jprof-%016x.tmp", rand.Uint64())), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// describe names the user's file, not the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
