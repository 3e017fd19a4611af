package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openMounted opens a file that is a mount point, as a container's single-file volume is. It cannot be
// renamed or replaced, so it is written in place. Links and pipes are refused, because another user
// may have swapped one in.
func openMounted(path string) (*os.File, error) {
	w, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(int(w.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink > 1 {
		_ = w.Close()
		return nil, errors.New("it is a mount point that has hard links or is no regular file; mount a folder instead")
	}
	return w, nil
}

func emptyMounted(path string) (*os.File, error) {
	w, err := openMounted(path)
	if err != nil {
		return nil, err
	}
	if err := w.Truncate(0); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// copyToMounted truncates last, so that the file keeps its blocks on a disk that is nearly full.
func copyToMounted(temporary, path string) error {
	content, err := os.ReadFile(temporary)
	if err != nil {
		return err
	}
	w, err := openMounted(path)
	if err != nil {
		return err
	}
	if _, err = w.Write(content); err == nil {
		err = w.Truncate(int64(len(content)))
	}
	return errors.Join(err, w.Close())
}
