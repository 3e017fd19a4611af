package perf

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/counters/proc"
)

// notifiedThreads watches a command's threads from the moment that the kernel reports them.
type notifiedThreads struct {
	watch
	threadEvents
}

func (a *notifiedThreads) follow(int) {
	for _, c := range a.drain() {
		if c.kind == unix.PERF_RECORD_EXIT {
			a.remove(c.thread)
		} else {
			a.add(c.thread)
		}
	}
}

func (a *notifiedThreads) wait(<-chan struct{}) { a.threadEvents.wait() }

func (a *notifiedThreads) read() []counters.Reading {
	a.follow(0)
	return a.readings(a.name)
}

func (a *notifiedThreads) close() {
	a.watch.close()
	a.threadEvents.close()
}

// scannedThreads watches the threads of a live process by listing them. Records from the kernel would take a
// descriptor for each thread on each CPU.
type scannedThreads struct {
	watch
	pid   int
	names map[int]string
	young map[int]int // for each new thread, how many more scans read its name
	pause time.Duration
}

func (s *scannedThreads) follow(pid int) {
	// A thread starts with its creator's name, and takes its own a moment later.
	const renaming = 4
	start, threads := time.Now(), proc.Threads(pid)
	s.pid = pid
	for _, id := range threads {
		if _, known := s.threads[id]; !known {
			s.young[id] = renaming
			s.add(id)
		}
	}
	for id := range s.young {
		s.young[id]--
		if s.young[id] == 0 {
			delete(s.young, id)
		}
		s.name(id)
	}
	for id := range s.threads {
		// A listing may skip a thread while others end.
		if _, listed := slices.BinarySearch(threads, id); !listed && errors.Is(unix.Tgkill(pid, id, 0), unix.ESRCH) {
			s.remove(id)
		}
	}
	// Scans take a fiftieth of the time, or less.
	const least, most, share = 10 * time.Millisecond, time.Second, 50
	s.pause = min(max(least, share*time.Since(start)), most)
}

func (s *scannedThreads) wait(stop <-chan struct{}) {
	select {
	case <-stop:
	case <-time.After(s.pause):
	}
}

// name keeps the last name of a thread that has ended.
func (s *scannedThreads) name(thread int) string {
	if name := proc.ThreadName(s.pid, thread); name != "" {
		s.names[thread] = name
	}
	return s.names[thread]
}

func (s *scannedThreads) read() []counters.Reading { return s.readings(s.name) }
