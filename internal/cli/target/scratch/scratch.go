// Package scratch makes the temporary folder in which a command's JVMs leave their results.
package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jprof/internal/shared/safepath"
)

// Folder is private to our user. Root's also admits JVMs that have changed their user: see share.
type Folder struct {
	Path string // absolute, without a comma

	top string // Path, or its parent if it is shared
}

// New makes a folder in TMPDIR or, if that does not suit, in one of the system's other temporary folders
// or in one of others.
func New(prefix string, others ...string) (*Folder, error) {
	places := slices.Concat([]string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}, others)
	var failure error
	for _, shared := range []bool{true, false} {
		for _, place := range places {
			if shared && (os.Geteuid() != 0 || !canShareIn(place)) {
				continue
			}
			f, err := newIn(place, prefix, shared)
			if err == nil {
				return f, nil
			}
			failure = cmp.Or(failure, err)
		}
	}
	return nil, fmt.Errorf("no temporary folder can be used: %w; set TMPDIR", failure)
}

func newIn(place, prefix string, shared bool) (*Folder, error) {
	place, err := filepath.Abs(place)
	if err == nil {
		place, err = filepath.EvalSymlinks(place)
	}
	if err != nil {
		return nil, err
	}
	if strings.Contains(place, ",") {
		return nil, fmt.Errorf("%s has a comma, which ends an option of the agent", place)
	}
	top, err := os.MkdirTemp(place, prefix)
	if err != nil {
		return nil, err
	}
	f := &Folder{Path: top, top: top}
	err = f.CheckRoom()
	if err == nil && shared {
		err = f.share()
	}
	if err != nil {
		f.Remove()
		return nil, err
	}
	return f, nil
}

// CheckRoom fails if the file system, or our quota on it, has no room for a profile of the usual size.
func (f *Folder) CheckRoom() error {
	const usualSize = 1 << 20
	probe := filepath.Join(f.top, ".room")
	defer func() { _ = os.Remove(probe) }()
	if err := os.WriteFile(probe, make([]byte, usualSize), 0o600); err != nil {
		return fmt.Errorf("cannot write to %s: %w", filepath.Dir(f.top), errors.Unwrap(err))
	}
	return nil
}

// Open opens a file that a JVM has left. It follows no link, because the JVM may be another user's.
func (f *Folder) Open(name string) (*os.File, error) {
	folder, err := safepath.Open(f.Path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.OpenChild(name, os.O_RDONLY, 0)
}

// Remove removes the folder and all that is in it.
func (f *Folder) Remove() { _ = os.RemoveAll(f.top) }
