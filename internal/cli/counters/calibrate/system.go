package calibrate

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// systemKernels enter the operating system, where the processor's counts are unknown.
func systemKernels(cpus []int) []kernel {
	system := func(name, description string, length int, prepare func() (loop, error), once ...Class) kernel {
		return kernel{name, description, length, onceEach(once...), processorClasses, prepare}
	}
	major := system("major-fault", "a load from a page that is on disk", faultPages/sizes/16, majorFaults, PageFaults, MajorFaults)
	major.unknown = append(slices.Clone(processorClasses), Switches, SystemCalls) // they depend on how slow the disk is
	migration := system("migration", "a move to another core", 8, func() (loop, error) {
		if len(cpus) < 2 {
			return loop{}, errors.New("it needs two cores")
		}
		return repeat(func(i int) { _ = pin(cpus[(i+1)%2]) })()
	}, Migrations)
	migration.unknown = major.unknown // Go's scheduler steps in while a busy core is waited for
	return []kernel{
		system("syscall", "a system call", 1000, repeat(func(int) { unix.Getppid() }), SystemCalls),
		system("minor-fault", "a store to a new page", faultPages/sizes, minorFaults, PageFaults, MinorFaults),
		major,
		system("sleep", "a sleep of a millisecond", 24, sleeps, SystemCalls, Switches),
		migration,
	}
}

// sleeps waits for events that never come. The loop calls no function at which Go's scheduler could
// step in, with switches and system calls of its own.
func sleeps() (loop, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return loop{free: func() { _ = unix.Close(fd) }, run: func(n int) {
		for range n {
			_, _, _ = syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(fd), 0, 1, 1, 0, 0)
		}
	}}, err
}

func repeat(step func(i int)) func() (loop, error) {
	return func() (loop, error) {
		return loop{run: func(n int) {
			for i := range n {
				step(i)
			}
		}}, nil
	}
}

const faultPages = 512

func minorFaults() (loop, error) {
	page := os.Getpagesize()
	buffer, err := smallPages(faultPages * page)
	if err != nil {
		return loop{}, err
	}
	l, err := repeat(func(i int) { buffer[i*page] = 1 })()
	l.reset, l.free = func() error { return unix.Madvise(buffer, unix.MADV_DONTNEED) }, func() { _ = unix.Munmap(buffer) }
	return l, err
}

// majorFaults reads a file that has been put out of the page cache. /var/tmp is the folder that is
// most often on a disk.
func majorFaults() (loop, error) {
	page := os.Getpagesize()
	file, err := os.CreateTemp("/var/tmp", "jprof-calibrate-")
	if err != nil {
		return loop{}, err
	}
	content := slices.Repeat([]byte{1}, faultPages/16*page)
	_, writeErr := file.Write(content)
	mapped, mapErr := unix.Mmap(int(file.Fd()), 0, len(content), unix.PROT_READ, unix.MAP_SHARED)
	l, _ := repeat(func(i int) { runtime.KeepAlive(mapped[i*page]) })()
	l.free = func() { _, _ = unix.Munmap(mapped), file.Close() }
	l.reset = func() error {
		return cmp.Or(unix.Madvise(mapped, unix.MADV_DONTNEED), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
	}
	err = cmp.Or(os.Remove(file.Name()), writeErr, mapErr)
	if err == nil {
		err = cmp.Or(file.Sync(), unix.Madvise(mapped, unix.MADV_RANDOM), l.reset(), readsDisk(l, len(content)/page))
	}
	if err != nil {
		l.free()
	}
	return l, err
}

// readsDisk checks by the blocks that the thread reads, and not by its faults, that each page comes
// from the disk on its own.
func readsDisk(l loop, pages int) error {
	var before, after unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_THREAD, &before)
	l.run(pages / 2)
	const blockSize = 512
	err = cmp.Or(err, unix.Getrusage(unix.RUSAGE_THREAD, &after))
	if err == nil && int(after.Inblock-before.Inblock)*blockSize != pages/2*os.Getpagesize() {
		return errors.New("/var/tmp is in memory, or its file system reads more than a page at a time")
	}
	return err
}
