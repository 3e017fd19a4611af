// Package capture is what happens on a sampled thread, and the way from there to Go. Its C half keeps
// the table of threads and copies a thread's state into a ring. Its Go half reads both.
package capture

/*
#cgo CFLAGS: -D_GNU_SOURCE
#include "capture.h"
*/
import "C"

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	_ "jprof/internal/injvm/shim" // the C half calls its guarded reads
	"jprof/internal/unwind/sample"
)

// A ring is rewound when it is empty, so as a rule it uses only its first pages.
const ringSize, usualUse = C.JPROF_RING_SIZE, 3 << 20

var rings = &C.jprof_rings

// memory holds the rings. It is never unmapped, since a signal may arrive at any time.
var memory []byte

// furthest is the highest offset that has been read in each ring.
var furthest [C.JPROF_MAX_RINGS]uint32

// Open prepares the rings. Only the pages that get used take memory.
func Open() error {
	const coresToARing = 8
	if memory != nil {
		return nil
	}
	count := min((runtime.NumCPU()+coresToARing-1)/coresToARing, C.JPROF_MAX_RINGS)
	var err error
	memory, err = unix.Mmap(-1, 0, count*ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return fmt.Errorf("no memory for samples: %w", err)
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE)
	for i := range count {
		rings.ring[i].data = (*C.char)(unsafe.Pointer(&memory[i*ringSize]))
	}
	rings.count, rings.secret = C.uint32_t(count), C.uint64_t(rand.Uint64()|1<<63)
	return nil
}

// Touch takes the page faults of the part of each ring that is in use as a rule, which would otherwise
// count as the sampled threads'.
func Touch() {
	for i := range int(rings.count) {
		_ = unix.Madvise(memory[i*ringSize:][:2<<20], unix.MADV_POPULATE_WRITE)
	}
}

// closed is the positions of a full ring, which no writer enters.
const closed = ringSize << 32

// Release gives the rings' pages back to the kernel, once the table is closed and they are drained.
func Release() {
	// A late writer may be in the middle of a record, whose header the next reader needs.
	for i := range int(rings.count) {
		positions := (*atomic.Uint64)(unsafe.Pointer(&rings.ring[i].positions))
		if positions.CompareAndSwap(0, closed) {
			_ = unix.Madvise(memory[i*ringSize:][:ringSize], unix.MADV_DONTNEED)
			positions.Store(0)
			furthest[i] = 0
		}
	}
}

// Resident is the memory that the rings take, in bytes, apart from a backlog's.
func Resident() (bytes int) {
	for _, end := range furthest {
		bytes += int(min(end, usualUse))
	}
	return bytes
}

// Sleep returns after d, or sooner if a ring fills, a collection starts or Wake is called.
func Sleep(d time.Duration) { C.jprof_sleep(C.int64_t(d), C.JPROF_WAKE_MARK) }

// SleepUntilRecord is a Sleep that any record ends.
func SleepUntilRecord(d time.Duration) { C.jprof_sleep(C.int64_t(d), 1) }

// Wake ends the present Sleep, or the next.
func Wake() { C.jprof_wake() }

// Reader receives records. What it is given is valid only during the call.
type Reader interface {
	// NextRound comes before a batch of records, after all of them were begun.
	NextRound()
	Thread(slot int, kind, name string)
	// Clock gives a reading of a thread's CPU clock. The last one is negative if the thread was gone by then.
	Clock(slot int, cpu time.Duration, at sample.Moment)
	Sample(*sample.Record)
}

// Drain passes on every whole record. It reports false if one was still being written. Only one goroutine at a time
// may call it, Release or Resident.
func Drain(to Reader) (whole bool) {
	// Records that arrive during a pass get another, so that the ring empties and can be rewound.
	const passes = 3
	whole = true
	for i := range int(rings.count) {
		positions := (*atomic.Uint64)(unsafe.Pointer(&rings.ring[i].positions))
		for range passes {
			now := positions.Load()
			if head, tail := uint32(now>>32), uint32(now); head != tail {
				to.NextRound()
				furthest[i] = max(furthest[i], min(head, ringSize))
				whole = drain(memory[i*ringSize:][:ringSize], positions, tail, head, to) && whole
			}
		}
	}
	return whole
}

func drain(ring []byte, positions *atomic.Uint64, tail, head uint32, to Reader) bool {
	var s sample.Record
	held := tail // from here to tail, the ring has been read and is not the writers' yet
	defer func() { giveBack(ring, positions, held, tail) }()
	for tail != head {
		offset := tail % ringSize
		record := (*C.struct_jprof_record)(unsafe.Pointer(&ring[offset]))
		stamp := (*atomic.Uint64)(unsafe.Pointer(&record.stamp))
		if stamp.Load() != uint64(rings.secret)^uint64(offset) {
			return false
		}
		switch body := ring[offset:][:record.size]; record._type {
		case C.JPROF_SAMPLE:
			decode(&s, body)
			to.Sample(&s)
		case C.JPROF_THREAD:
			thread := (*C.struct_jprof_thread_record)(unsafe.Pointer(record))
			to.Thread(int(record.slot), kindNames[thread.kind], unix.ByteSliceToString(body[C.sizeof_struct_jprof_thread_record:]))
		case C.JPROF_CLOCK:
			clock := (*C.struct_jprof_clock_record)(unsafe.Pointer(record))
			to.Clock(int(record.slot), time.Duration(clock.cpu), sample.Moment(clock.moment))
		}
		tail += uint32(record.size)
		stamp.Store(0)
		if tail%ringSize < usualUse || tail-held >= 1<<20 {
			giveBack(ring, positions, held, tail)
			held = tail
		}
	}
	return true
}

// giveBack passes what has been read to the writers, and first to the kernel the pages that only a backlog uses.
func giveBack(ring []byte, positions *atomic.Uint64, from, to uint32) {
	if from == to {
		return
	}
	page := uint32(os.Getpagesize())
	if start, end := max((from%ringSize+page-1)&-page, usualUse), (from%ringSize+to-from)&-page; start < end {
		_ = unix.Madvise(ring[start:end], unix.MADV_DONTNEED)
	}
	release(positions, to)
}

func release(positions *atomic.Uint64, tail uint32) {
	for {
		old := positions.Load()
		next := old&^(1<<32-1) | uint64(tail)
		if uint32(old>>32) == tail {
			next = 0
		}
		if positions.CompareAndSwap(old, next) {
			return
		}
	}
}

// TakeLost returns the samples that found no room at all since the last call.
func TakeLost() (lost sample.Lost) {
	take := func(n *C.int64_t) int64 { return (*atomic.Int64)(unsafe.Pointer(n)).Swap(0) }
	for event := range lost {
		lost[event].Samples, lost[event].Weight = take(&rings.lost_samples[event]), take(&rings.lost_weight[event])
	}
	return lost
}
