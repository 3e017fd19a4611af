package perf

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/counters"
	"jprof/internal/counters/proc"
)

// set counts totals with events that new threads and processes inherit, so it misses none of them.
type set struct {
	tallies []*tally

	mu        sync.Mutex
	split     splitter // nil unless by thread
	stop      chan struct{}
	following sync.WaitGroup
}

// splitter tells the threads' shares of the totals.
type splitter interface {
	// follow keeps up with the threads that come and go, and says when to call it again.
	follow(pid int) time.Duration
	read() []counters.Reading
	close()
}

// atExec has a command inherit an event from our thread, and start it when it is executed.
const atExec = unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec

func (s *set) open(c Component, target *counters.Target) error {
	switch {
	case target.PID != 0:
		s.attach(target.PID)
	case target.ByThread && !target.Periodic:
		x := &exits{}
		s.split = x
		return x.open(s.tallies, c.newTally("task-clock"))
	default:
		for _, t := range s.tallies {
			t.open([]int{0}, anyCPU, atExec)
		}
	}
	if tallies := slices.DeleteFunc(slices.Clone(s.tallies), func(t *tally) bool { return !t.ofThreads() }); target.ByThread && len(tallies) > 0 {
		s.split = &watch{tallies: tallies, tree: target.PID == 0, threads: map[int]*watched{}}
	}
	return nil
}

// attach opens on each thread of a live process. A thread that is born meanwhile may or may not
// have inherited the events, and opening them again could count it twice; so all start afresh.
func (s *set) attach(pid int) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		threads := proc.Threads(pid)
		for _, t := range s.tallies {
			t.open(threads, anyCPU, unix.PerfBitInherit)
		}
		isNew := func(id int) bool { _, known := slices.BinarySearch(threads, id); return !known }
		if attempt == attempts || !slices.ContainsFunc(proc.Threads(pid), isNew) {
			return
		}
		for _, t := range s.tallies {
			t.close()
		}
	}
}

func (s *set) Start(pid int) {
	if s.split == nil {
		return
	}
	pause := s.split.follow(pid)
	s.stop = make(chan struct{})
	s.following.Go(func() {
		for {
			select {
			case <-s.stop:
				return
			case <-time.After(pause):
				s.mu.Lock()
				pause = s.split.follow(pid)
				s.mu.Unlock()
			}
		}
	})
}

// Read takes the threads first, so that they add up to no more than the total.
func (s *set) Read(bool) (readings []counters.Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.split != nil {
		readings = s.split.read()
	}
	for _, t := range s.tallies {
		readings = append(readings, t.read())
	}
	return readings
}

func (s *set) Close() {
	if s.stop != nil {
		close(s.stop)
		s.following.Wait()
	}
	if s.split != nil {
		s.split.close()
	}
	for _, t := range s.tallies {
		t.close()
	}
}
