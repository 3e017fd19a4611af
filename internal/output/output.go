// Package output puts files on disk without losing any: it expands a name, checks it early, and
// replaces a file atomically. It may import only options.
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

	"jprof/internal/options"
)

const timeLayout = "20060102-150405"

// File is a place that a file can be written to.
type File struct {
	Path     string // absolute
	keepsOld bool
}

// Profile prepares the place of a profile. In pattern, %p is the process id, %t the time and %% a
// percent sign. An empty pattern is the default name, under which no earlier profile is replaced.
func Profile(pattern string, pid int) (*File, error) {
	name := options.DefaultFile
	if pattern != "" {
		name = strings.NewReplacer("%%", "%", "%p", strconv.Itoa(pid), "%t", time.Now().Format(timeLayout)).Replace(pattern)
	}
	f, err := New(name)
	if err != nil {
		return nil, err
	}
	f.keepsOld = pattern == ""
	return f, nil
}

// New checks that a file can be written at path.
func New(path string) (*File, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, describe(path, err)
	}
	f := &File{Path: abs}
	info, err := os.Stat(abs)
	switch {
	case strings.HasSuffix(path, "/") || err == nil && info.IsDir():
		return nil, describe(path, unix.EISDIR)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, describe(path, err)
	case f.isStream():
		return f, nil
	}
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		f.Path = target
	}
	probe, err := f.temporary()
	if err != nil {
		return nil, describe(path, err)
	}
	return f, errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Write replaces the file with what fill writes. A reader sees the old file or the whole new one.
func (f *File) Write(fill func(io.Writer) error) error {
	write := f.replace
	if f.isStream() {
		write = f.stream
	}
	if err := write(fill); err != nil {
		return describe(f.Path, err)
	}
	return nil
}

// isStream is true of a device or a pipe, which a rename would destroy.
func (f *File) isStream() bool {
	info, err := os.Stat(f.Path)
	return err == nil && !info.Mode().IsRegular()
}

func (f *File) stream(fill func(io.Writer) error) error {
	w, err := os.OpenFile(f.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(w), w.Close())
}

func (f *File) replace(fill func(io.Writer) error) error {
	w, err := f.temporary()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(w.Name()) }()
	if err := errors.Join(fill(w), w.Close()); err != nil {
		return err
	}
	if f.keepsOld {
		return f.publishBeside(w.Name())
	}
	return os.Rename(w.Name(), f.Path)
}

// publishBeside moves an earlier profile to a dated name first. The folder's lock orders processes
// that end together; where a file system has no locks, the moves are only not exclusive.
func (f *File) publishBeside(written string) error {
	if folder, err := os.Open(filepath.Dir(f.Path)); err == nil {
		defer func() { _ = folder.Close() }()
		for range 200 {
			if !errors.Is(unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
				break
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	if old, err := os.Lstat(f.Path); err == nil {
		if err := os.Rename(f.Path, f.datedName(old.ModTime())); err != nil {
			return err
		}
	}
	return os.Rename(written, f.Path)
}

func (f *File) datedName(t time.Time) string {
	stem := strings.TrimSuffix(f.Path, ".pb.gz") + "-" + t.Format(timeLayout)
	name := stem + ".pb.gz"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d.pb.gz", stem, n)
	}
}

// temporary differs from os.CreateTemp in that the umask decides who may read the file.
func (f *File) temporary() (*os.File, error) {
	name := filepath.Join(filepath.Dir(f.Path), fmt.Sprintf(".jprof-%016x.tmp", rand.Uint64()))
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// describe names the user's file, not the temporary one.
func describe(path string, err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
