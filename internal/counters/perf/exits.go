package perf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/counters"
	"jprof/internal/perfevent"
)

// exits takes each thread's counts from the record that the kernel writes when the thread ends. So
// it has the whole life of even the shortest thread, but nothing of one that still runs.
type exits struct {
	counts []*exitCounts
	clock  *exitCounts       // the last of counts, if any other is multiplexed
	births []*perfevent.Ring // for each CPU, the threads that are made and renamed on it
	names  []naming
	others []perfevent.Counter
}

// exitCounts is one event's. It has a ring for each CPU, and a thread that ends writes to all.
type exitCounts struct {
	*tally
	rings   []*perfevent.Ring
	threads map[int]perfevent.Value
}

// naming gives a thread a name, or that of its parent.
type naming struct {
	time           uint64
	thread, parent int
	name           string
}

// A ring has room for about 800 threads between two looks.
const (
	ringPages = 8
	ringPause = 10 * time.Millisecond
)

func (x *exits) open(tallies []*tally, clock *tally) error {
	online, err := os.ReadFile("/sys/devices/system/cpu/online")
	cpus, listErr := perfevent.Ranges(string(online))
	if err = cmp.Or(err, listErr); err != nil {
		return fmt.Errorf("cannot list the CPUs: %w; add --interval", err)
	}
	add := func(t *tally) (c *exitCounts) {
		if t.open([]int{0}, cpus, atExec|unix.PerfBitInheritStat); t.ofThreads() {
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
		if x.clock = add(clock); x.clock == nil {
			return fmt.Errorf("cannot time the command's threads: %w", clock.Err)
		}
	}
	if len(x.counts) == 0 {
		return nil
	}
	if err := x.openRings(cpus); err != nil {
		return fmt.Errorf("cannot follow the command's threads: %w; raise ulimit -l and -n, count fewer events, or add --interval", err)
	}
	return nil
}

func (x *exits) openRings(cpus []int) error {
	dummy := perfevent.Dummy()
	// The kernel swaps the events of a parent and a child that has inherited them all, and our own
	// write no record. So there is one that is not inherited.
	own, err := dummy.Open(0, -1, unix.PerfBitDisabled)
	if err != nil {
		return err
	}
	x.others = append(x.others, own)
	for i, cpu := range cpus {
		tracker, err := dummy.Open(0, cpu, atExec|unix.PerfBitTask|unix.PerfBitComm|unix.PerfBitSampleIDAll)
		if err != nil {
			return err
		}
		x.others = append(x.others, tracker)
		ring, err := tracker.Ring(2 * ringPages)
		if err != nil {
			return err
		}
		x.births = append(x.births, ring)
		for _, c := range x.counts {
			if ring, err = c.opened[i].Ring(ringPages); err != nil {
				return err
			}
			c.rings = append(c.rings, ring)
		}
	}
	return nil
}

func number(body []byte, index int) int { return int(binary.NativeEndian.Uint32(body[4*index:])) }

func (x *exits) follow(int) time.Duration {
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
	for _, ring := range x.births {
		ring.Drain(func(kind uint32, body []byte) {
			if len(body) < 24 {
				return
			}
			at := binary.NativeEndian.Uint64(body[len(body)-8:])
			switch kind {
			case unix.PERF_RECORD_FORK: // pid, parent's pid, tid, parent's tid
				x.names = append(x.names, naming{time: at, thread: number(body, 2), parent: number(body, 3)})
			case unix.PERF_RECORD_COMM: // pid, tid, name
				name, _, _ := bytes.Cut(body[8:], []byte{0})
				x.names = append(x.names, naming{time: at, thread: number(body, 1), name: string(name)})
			}
		})
	}
	return ringPause
}

func (x *exits) read() (readings []counters.Reading) {
	x.follow(0)
	slices.SortStableFunc(x.names, func(a, b naming) int { return cmp.Compare(a.time, b.time) })
	names := map[int]string{}
	for _, n := range x.names {
		names[n.thread] = cmp.Or(n.name, names[n.parent])
	}
	for _, c := range x.counts {
		for id, v := range c.threads {
			if c.clock != nil {
				v.Enabled = x.clock.threads[id].Running
			}
			// Before it launches the command, Go tries out a system call in a child that counts nothing.
			if name, known := names[id]; c != x.clock && (known || v.Running > 0) {
				readings = append(readings, c.reading(counters.Thread{ID: id, Name: name}, v))
			}
		}
	}
	return readings
}

func (x *exits) close() {
	rings := x.births
	for _, c := range x.counts {
		rings = append(rings, c.rings...)
	}
	for _, ring := range rings {
		ring.Close()
	}
	for _, counter := range x.others {
		counter.Close()
	}
	if x.clock != nil {
		x.clock.close()
	}
}
