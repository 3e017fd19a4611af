package output

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/descriptors"
	"jprof/internal/shared/safepath"
)

// locate finds a path to write to, and refuses what another user could have put there to redirect the write.
func locate(path string) (safepath.Entry, error) {
	entry, err := safepath.Locate(path)
	if err != nil || entry.File == nil {
		return entry, errors.Unwrap(err)
	}
	kind := entry.File.Type()
	name := map[uint32]string{unix.S_IFDIR: "directory", unix.S_IFSOCK: "socket", unix.S_IFIFO: "pipe"}[kind]
	switch {
	case name != "" && !entry.IsDescriptor && !safepath.Trusts(entry.Folder, entry.File):
		err = safepath.UntrustedError(fmt.Sprintf("it is a %s that user %d has made; name another file", name, entry.File.UID))
	case kind == unix.S_IFDIR:
		err = unix.EISDIR
	case kind == unix.S_IFSOCK:
		err = errors.New("it is a socket; name another file")
	}
	if err != nil {
		entry.Close()
	}
	return entry, err
}

func isStream(entry safepath.Entry) bool {
	return entry.File != nil && (entry.IsDescriptor || entry.File.Type() != unix.S_IFREG)
}

func openStream(path string) (*os.File, error) {
	entry, err := locate(path)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	if !isStream(entry) {
		return nil, errors.New("it is no longer a pipe or a device")
	}
	return os.OpenFile(entry.File.Path(), os.O_WRONLY|os.O_APPEND, 0)
}

// inFolder calls work with a path that leads to the folder, whatever is renamed or linked meanwhile. It
// also succeeds when the process has no descriptor free.
func inFolder(path string, work func(folder string) error) error {
	return descriptors.Ensure(func() error {
		folder, err := safepath.Open(path)
		if err != nil {
			return errors.Unwrap(err)
		}
		defer folder.Close()
		return work(folder.Path())
	})
}
