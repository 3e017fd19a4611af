// Package descriptors lets the agent open a file when the application has used up all descriptors. It
// imports nothing of ours.
package descriptors

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Ensure runs work, which must hold at most one descriptor at a time and leave none open. If that
// finds none free, it runs work again on a thread with its own copy of the process's table, less
// standard input. A descriptor that was held in reserve could go to the application as it is freed.
func Ensure(work func() error) error {
	err := work()
	if !errors.Is(err, unix.EMFILE) {
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // the thread and its table end with the goroutine
		// The first call needs Linux 5.9, and containers forbid the second.
		if unix.CloseRange(0, 0, unix.CLOSE_RANGE_UNSHARE) == nil || unix.Unshare(unix.CLONE_FILES) == nil && unix.Close(0) == nil {
			err = work()
		}
	}()
	<-done
	return err
}

// Read opens a file for as long as use runs.
func Read(path string, use func(*os.File)) error {
	return Ensure(func() error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		use(file)
		return file.Close()
	})
}
