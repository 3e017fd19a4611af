package perf

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/counters"
	"jprof/internal/shared/perfevent"
)

// exits takes each thread's counts from the record that the kernel writes when the thread ends. So
// it has the whole life of even the shortest thread, but nothing of one that still runs.
type exits struct {
	threadEvents
	counts []*exitCounts
	clock  *exitCounts // the last of counts, if any other is multiplexed
	// If a child has inherited all of its parent's events, the kernel may swap the two sets at a context
	// switch, and the parent's write no record at the exit. One event that is not inherited prevents that.
	uninherited []perfevent.Counter
}

// exitCounts is one event's. It has a ring for each CPU, and a thread that ends writes to all.
type exitCounts struct {
	*tally
	rings   []*perfevent.Ring
	threads map[int]perfevent.Value
}

// reportsExits tests whether this kernel writes those records, with a child whose exec fails.
// Many kernels, such as 6.1, accept the request and write none.
func (c Component) reportsExits(cpu int) bool {
	answer := make(chan bool)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		x, t := &exits{}, c.newTally("task-clock")
		if x.open([]*tally{t}, nil, []int{cpu}) == nil {
			_, _ = syscall.ForkExec("/", nil, nil)
			x.follow(0)
		}
		works := len(x.counts) > 0 && len(x.counts[0].threads) > 0
		x.close()
		t.close()
		answer <- works
	}()
	return <-answer
}

func (x *exits) open(tallies []*tally, clock *tally, cpus []int) error {
	add := func(t *tally) (c *exitCounts) {
		t.open([]int{0}, cpus, atExec|unix.PerfBitInheritStat)
		if t.ofThreads() {
			c = &exitCounts{tally: t, threads: map[int]perfevent.Value{}}
			x.counts = append(x.counts, c)
		}
		return c
	}
	for _, t := range tallies {
		if add(t) != nil && t.kernel.Multiplexed() {
			t.clock = clock
		}
	}
	if slices.ContainsFunc(tallies, func(t *tally) bool { return t.clock != nil }) {
		x.clock = add(clock)
		if x.clock == nil {
			return fmt.Errorf("cannot time the command's threads: %w", clock.Err)
		}
	}
	for _, c := range x.counts {
		for _, counter := range c.opened {
			ring, err := counter.Ring(ringPages)
			if err != nil {
				return cannotFollow(err)
			}
			c.rings = append(c.rings, ring)
		}
	}
	dummy := perfevent.Dummy()
	own, err := dummy.Open(0, -1, unix.PerfBitDisabled)
	if err != nil {
		return cannotFollow(err)
	}
	x.uninherited = append(x.uninherited, own)
	return x.threadEvents.open(cpus)
}

func (x *exits) follow(int) {
	for _, c := range x.counts {
		for _, ring := range c.rings {
			ring.Drain(func(kind uint32, body []byte) {
				if kind == unix.PERF_RECORD_READ && len(body) >= 32 { // pid, tid, value
					thread := number(body, 1)
					c.threads[thread] = c.threads[thread].Plus(perfevent.ParseValue(body[8:]))
				}
			})
		}
	}
	x.drain()
}

func (x *exits) wait(<-chan struct{}) { x.threadEvents.wait() }

func (x *exits) read() (readings []counters.Reading) {
	x.follow(0)
	for _, c := range x.counts {
		for id, v := range c.threads {
			if c.clock != nil {
				v.Enabled = x.clock.threads[id].Running
			}
			// Before it launches the command, Go tries out a system call in a child that counts nothing.
			if name := x.name(id); c != x.clock && (name != "" || v.Running > 0) {
				readings = append(readings, c.reading(counters.Thread{ID: id, Name: name}, v))
			}
		}
	}
	return readings
}

func (x *exits) close() {
	x.threadEvents.close()
	for _, c := range x.counts {
		for _, ring := range c.rings {
			ring.Close()
		}
	}
	for _, counter := range x.uninherited {
		counter.Close()
	}
	if x.clock != nil {
		x.clock.close()
	}
}
