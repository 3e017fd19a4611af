package output

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/safepath"
)

// Guarded is a File that another user cannot redirect with a link or a pipe, before it is opened or
// later. The CLI writes every file this way, because it often runs as root in other users' folders.
type Guarded struct {
	file *File
	// place is the file's folder, or the stream itself. Each write finds it again, so that a build may
	// delete its output folder and make a new one.
	place string
}

// Guard is New for a Guarded file.
func Guard(path string) (*Guarded, error) {
	entry, err := locate(path)
	if err != nil {
		return nil, describe(path, err)
	}
	defer entry.Close()
	if isStream(entry) {
		abs, err := filepath.Abs(path)
		return &Guarded{&File{Path: abs, isStream: true}, path}, describe(path, err)
	}
	abs, err := filepath.Abs(entry.Folder.Name() + "/" + entry.Name)
	g := &Guarded{&File{Path: abs, folder: entry.Folder.Path()}, entry.Folder.Name()}
	if err == nil {
		err = g.file.probe()
	}
	return g, describe(path, err)
}

// GuardProfile is Profile for a Guarded file.
func GuardProfile(pattern string, pid int) (g *Guarded, err error) {
	_, err = profile(pattern, pid, func(path string) (*File, error) {
		if g, err = Guard(path); err != nil {
			return nil, err
		}
		return g.file, nil
	})
	return g, err
}

func locate(path string) (safepath.Entry, error) {
	entry, err := safepath.Locate(path)
	if err != nil || entry.File == nil {
		return entry, errors.Unwrap(err)
	}
	switch kind := entry.File.Type(); {
	case kind == unix.S_IFDIR:
		err = unix.EISDIR
	case kind == unix.S_IFSOCK:
		err = errors.New("it is a socket; name another file")
	case kind == unix.S_IFIFO && !entry.IsDescriptor && !safepath.Trusts(entry.Folder, entry.File):
		err = fmt.Errorf("it is a pipe that user %d has made; name another file", entry.File.UID)
	}
	if err != nil {
		entry.Close()
	}
	return entry, err
}

func isStream(entry safepath.Entry) bool {
	return entry.File != nil && (entry.IsDescriptor || entry.File.Type() != unix.S_IFREG)
}

// Path is the file's absolute path, for messages.
func (g *Guarded) Path() string { return g.file.Path }

// Write is File.Write.
func (g *Guarded) Write(fill func(io.Writer) error) error {
	if !g.file.isStream {
		return g.inFolder(func() error { return g.file.Write(fill) })
	}
	w, err := g.Create()
	if err != nil {
		return err
	}
	return describe(g.Path(), errors.Join(fill(w), w.Close()))
}

// Update is File.Update.
func (g *Guarded) Update(fill func(io.Writer) error) error {
	if g.file.isStream {
		return nil
	}
	return g.inFolder(func() error { return g.file.Update(fill) })
}

// Create replaces the file with an empty one and opens it, for output that is read while it grows.
func (g *Guarded) Create() (w *os.File, err error) {
	if g.file.isStream {
		w, err = g.openStream()
		return w, describe(g.Path(), err)
	}
	err = g.inFolder(func() error {
		path := g.file.at(filepath.Base(g.Path()))
		_ = unix.Unlink(path)
		w, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return describe(g.Path(), err)
	})
	return w, err
}

func (g *Guarded) openStream() (*os.File, error) {
	entry, err := locate(g.place)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	if !isStream(entry) {
		return nil, errors.New("it is no longer a pipe or a device")
	}
	return os.OpenFile(entry.File.Path(), os.O_WRONLY|os.O_APPEND, 0)
}

func (g *Guarded) inFolder(do func() error) error {
	folder, err := safepath.Open(g.place)
	if err != nil {
		return describe(g.Path(), errors.Unwrap(err))
	}
	defer folder.Close()
	g.file.folder = folder.Path()
	return do()
}
