// Package descriptors lets the agent open a file when the application has used up all descriptors.
package descriptors

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// Ensure runs work, which must leave no descriptor open and use none from before. If work finds none
// free, it runs again on a thread that has a table of descriptors to itself. Holding a descriptor in
// reserve would not do: the application could take it as it is freed.
func Ensure(work func() error) error {
	if !hasThreadSelf() { // Table then names this thread, which must not end meanwhile
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	err := work()
	if !errors.Is(err, unix.EMFILE) || privateThread() == nil {
		return err
	}
	done := make(chan struct{})
	privateThread() <- func() {
		defer close(done)
		err = work()
	}
	<-done
	return err
}

// privateThread takes work, or is nil if the kernel gives no private table. The thread stays, since the
// application may be using up the threads too.
var privateThread = sync.OnceValue(func() chan func() {
	jobs, ready := make(chan func()), make(chan bool)
	go func() {
		runtime.LockOSThread() // for good: no other goroutine may meet this table
		ok := unshareTable()
		ready <- ok
		for ok {
			(<-jobs)()
		}
	}()
	if !<-ready {
		return nil
	}
	return jobs
})

// unshareTable gives the thread a copy of the process's table, and then closes the application's files and
// sockets in the copy, which would otherwise keep them open. Go's poller must work on every thread.
func unshareTable() bool {
	// Each frees descriptor 0. The first needs Linux 5.9, and containers forbid the second.
	if unix.CloseRange(0, 0, unix.CLOSE_RANGE_UNSHARE) != nil {
		if unix.Unshare(unix.CLONE_FILES) != nil {
			return false
		}
		_ = unix.Close(0)
	}
	table := Table()
	entries, err := os.ReadDir(table)
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if target, _ := os.Readlink(table + entry.Name()); target != "anon_inode:[eventpoll]" && target != "anon_inode:[eventfd]" {
			_ = unix.Close(fd)
		}
	}
	return err == nil
}

// hasThreadSelf is true from Linux 3.17. Unlike a thread's id, that link also works when /proc belongs
// to another PID namespace.
var hasThreadSelf = sync.OnceValue(func() bool {
	_, err := os.Lstat("/proc/thread-self")
	return err == nil
})

// Table is the folder in /proc that lists the caller's descriptors. It ends in a slash.
func Table() string {
	if hasThreadSelf() {
		return "/proc/thread-self/fd/"
	}
	return "/proc/self/task/" + strconv.Itoa(unix.Gettid()) + "/fd/"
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
