package perf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/perfevent"
)

// threadEvents reads the kernel's records of a command's threads: each start, change of name and exit.
type threadEvents struct {
	rings []*perfevent.Ring // one for each CPU
	polls []unix.PollFd
	names map[int]record // the latest of each thread
}

// record is one of the kernel's records.
type record struct {
	kind                uint32
	time                uint64
	pid, thread, parent int
	name                string
}

// A ring has room for several hundred threads between two polls.
const ringPages = 8

func (b *threadEvents) open(cpus []int) error {
	b.names = map[int]record{}
	dummy := perfevent.Dummy()
	dummy.Attr.Wakeup = 1 // with PerfBitWatermark, in bytes
	for _, cpu := range cpus {
		tracker, err := dummy.Open(0, cpu, atExec|unix.PerfBitTask|unix.PerfBitComm|unix.PerfBitSampleIDAll|unix.PerfBitWatermark)
		if err != nil {
			return cannotFollow(err)
		}
		b.polls = append(b.polls, unix.PollFd{Fd: int32(tracker), Events: unix.POLLIN})
		ring, err := tracker.Ring(2 * ringPages)
		if err != nil {
			return cannotFollow(err)
		}
		b.rings = append(b.rings, ring)
	}
	return nil
}

func cannotFollow(err error) error {
	return fmt.Errorf("cannot follow the command's threads: %w; raise ulimit -l and -n, or count fewer events", err)
}

// wait returns at the next record, or after 10 ms.
func (b *threadEvents) wait() { _, _ = unix.Poll(b.polls, 10) }

func number(body []byte, index int) int { return int(binary.NativeEndian.Uint32(body[4*index:])) }

// drain gives the new records, in order.
func (b *threadEvents) drain() (changes []record) {
	for _, ring := range b.rings {
		ring.Drain(func(kind uint32, body []byte) {
			if len(body) < 24 {
				return
			}
			c := record{kind: kind, time: binary.NativeEndian.Uint64(body[len(body)-8:]), pid: number(body, 0)}
			switch kind {
			case unix.PERF_RECORD_FORK, unix.PERF_RECORD_EXIT: // pid, parent's pid, tid, parent's tid
				c.thread, c.parent = number(body, 2), number(body, 3)
			case unix.PERF_RECORD_COMM: // pid, tid, name
				name, _, _ := bytes.Cut(body[8:], []byte{0})
				c.thread, c.name = number(body, 1), string(name)
			default:
				return
			}
			changes = append(changes, c)
		})
	}
	slices.SortStableFunc(changes, func(a, b record) int { return cmp.Compare(a.time, b.time) })
	for _, c := range changes {
		// An older record may have reached its ring just after that was drained.
		if c.kind != unix.PERF_RECORD_EXIT && c.time >= b.names[c.thread].time {
			b.names[c.thread] = c
		}
		if n := b.names[c.thread]; n.kind == unix.PERF_RECORD_FORK && n.name == "" {
			n.name = b.name(n.parent)
			b.names[c.thread] = n
		}
	}
	return changes
}

// name is the one that a thread has set, or else the one that it inherited.
func (b *threadEvents) name(thread int) string {
	n := b.names[thread]
	return cmp.Or(n.name, b.names[n.parent].name)
}

func (b *threadEvents) close() {
	for _, ring := range b.rings {
		ring.Close()
	}
	for _, p := range b.polls {
		perfevent.Counter(p.Fd).Close()
	}
}
