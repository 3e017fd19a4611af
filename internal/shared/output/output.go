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
)

const timeLayout = "20060102-150405"

// File is a place that a file can be written to, again and again.
type File struct {
	Path string // absolute; it follows a profile that another process has moved aside

	folder      string      // a path to Path's folder
	isStream    bool        // a device or a pipe, which a rename would destroy
	defaultName string      // set if the user has named no file; no other file is replaced under this name
	written     fs.FileInfo // what the last write left under that name or beside it
}

// Profile prepares the place of a profile. In pattern, %p is the process id, %t the time and %% a
// percent sign. An empty pattern is the default name, under which no earlier profile is replaced.
func Profile(pattern string, pid int) (*File, error) { return profile(pattern, pid, New) }

func profile(pattern string, pid int, open func(string) (*File, error)) (*File, error) {
	name := options.DefaultFile
	if pattern != "" {
		name = expand(pattern, pid)
	}
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	if pattern == "" {
		f.defaultName = filepath.Base(f.Path)
	}
	return f, nil
}

func expand(pattern string, pid int) string {
	return strings.NewReplacer("%%", "%", "%p", strconv.Itoa(pid), "%t", time.Now().Format(timeLayout)).Replace(pattern)
}

// New checks that a file can be written at path.
func New(path string) (*File, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, describe(path, err)
	}
	info, err := os.Stat(abs)
	switch {
	case strings.HasSuffix(path, "/") || err == nil && info.IsDir():
		return nil, describe(path, unix.EISDIR)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, describe(path, err)
	case err == nil && !info.Mode().IsRegular():
		return &File{Path: abs, isStream: true}, nil
	}
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		abs = target
	}
	f := &File{Path: abs, folder: filepath.Dir(abs)}
	return f, describe(path, f.probe())
}

func (f *File) probe() error {
	w, err := f.temporary()
	if err != nil {
		return err
	}
	return errors.Join(w.Close(), os.Remove(w.Name()))
}

// Bytes writes content that is ready.
func Bytes(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// Write replaces the file with what fill writes. A reader sees the old file or the whole new one.
func (f *File) Write(fill func(io.Writer) error) error {
	if f.isStream {
		return describe(f.Path, descriptors.Ensure(func() error { return f.stream(fill) }))
	}
	return describe(f.Path, f.replace(fill, true))
}

// TakesUpdates is false for a device or a pipe, whose content cannot be replaced.
func (f *File) TakesUpdates() bool { return !f.isStream }

// Update is Write for a profile that is not finished. One that has been moved aside stays there.
func (f *File) Update(fill func(io.Writer) error) error {
	if !f.TakesUpdates() {
		return nil
	}
	return describe(f.Path, f.replace(fill, false))
}

func (f *File) stream(fill func(io.Writer) error) error {
	w, err := os.OpenFile(f.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(w), w.Close())
}

func (f *File) replace(fill func(io.Writer) error, final bool) error {
	return descriptors.Ensure(func() error { return f.writeAndRename(fill, final) })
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
	return publish(w.Name(), f.at(filepath.Base(f.Path)), final)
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
	return os.Rename(temporary, path)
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
