package perf

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
	"jprof/internal/cli/counters/proc"
	"jprof/internal/shared/perfevent"
)

// set counts totals with events that new threads and processes inherit, so it misses none of them.
type set struct {
	tallies []*tally

	mu        sync.Mutex
	split     splitter // nil unless by thread
	stop      chan struct{}
	following sync.WaitGroup
}

// splitter divides the totals among the threads.
type splitter interface {
	// follow keeps up with the threads that come and go.
	follow(pid int)
	// wait returns when it is time to follow again. It runs beside read.
	wait(stop <-chan struct{})
	read() []counters.Reading
	close()
}

// atExec has a command inherit an event from our thread, and start it when it is executed.
const atExec = unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec

func (s *set) open(c Component, target *counters.Target) error {
	if target.PID != 0 {
		s.attach(target.PID)
		if target.ByThread {
			s.split = &scannedThreads{watch: newWatch(s.ofThreads()), names: map[int]string{}, young: map[int]int{}}
		}
		return nil
	}
	var cpus []int
	if target.ByThread {
		online, err := os.ReadFile("/sys/devices/system/cpu/online")
		var listErr error
		if cpus, listErr = perfevent.Ranges(string(online)); listErr != nil {
			return fmt.Errorf("cannot list the CPUs, as --by thread must: %w", cmp.Or(err, listErr))
		}
		if !target.Periodic && c.reportsExits(cpus[0]) {
			x := &exits{}
			s.split = x
			return x.open(s.tallies, c.newTally("task-clock"), cpus)
		}
	}
	for _, t := range s.tallies {
		t.open([]int{0}, anyCPU, atExec)
	}
	if tallies := s.ofThreads(); target.ByThread && len(tallies) > 0 {
		a := &notifiedThreads{watch: newWatch(tallies)}
		s.split = a
		return a.open(cpus)
	}
	return nil
}

func (s *set) ofThreads() []*tally {
	return slices.DeleteFunc(slices.Clone(s.tallies), func(t *tally) bool { return !t.ofThreads() })
}

// attach opens on each thread of a live process. A thread that starts meanwhile may or may not
// have inherited the events, and opening them again could count it twice; so all are opened again.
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
	s.split.follow(pid)
	s.stop = make(chan struct{})
	s.following.Go(func() {
		for {
			s.split.wait(s.stop)
			select {
			case <-s.stop:
				return
			default:
				s.mu.Lock()
				s.split.follow(pid)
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
