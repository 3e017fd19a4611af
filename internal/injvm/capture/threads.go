package capture

/*
#include "capture.h"

#include <stdlib.h>
*/
import "C"

import (
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"jprof/internal/injvm/running"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/sample"
)

var table = &C.jprof_threads

// kindNames is indexed by enum jprof_thread_kind.
var kindNames = []string{schema.JavaThread, schema.NativeThread, schema.JITThread, schema.GCThread, schema.VMThread}

// Thread is a slot in the table of threads. Any goroutine may read it, and a new thread may take it at any time.
type Thread int

// Slots is one more than the highest slot ever used.
func Slots() int { return int(load32(&table.count)) }

func load32[T any](p *T) uint32 { return (*atomic.Uint32)(unsafe.Pointer(p)).Load() }
func load64[T any](p *T) uint64 { return (*atomic.Uint64)(unsafe.Pointer(p)).Load() }

// ID is the kernel's id, or 0 for a free slot.
func (t Thread) ID() int { return int(int32(load32(&table.id[t]))) }

// Serial changes whenever the slot gets a thread. It is 0 for a free slot.
func (t Thread) Serial() uint32 { return load32(&table.slot[t].serial) }

// Ref is a global JNI reference to the thread, or 0.
func (t Thread) Ref() uintptr { return uintptr(load64(&table.slot[t].ref)) }

// Ended reports whether the thread has left the JVM.
func (t Thread) Ended() bool { return load64(&table.slot[t].ended) != 0 }

// SetKind corrects the kind of a thread that was found before it had named itself.
func (t Thread) SetKind(kind string) {
	(*atomic.Uint32)(unsafe.Pointer(&table.slot[t].kind)).CompareAndSwap(C.JPROF_NATIVE, uint32(slices.Index(kindNames, kind)))
}

// CPU reads the thread's CPU clock. It is negative for a thread that is gone.
func (t Thread) CPU() time.Duration { return CPU(t.ID()) }

// CPU reads the CPU clock of a thread of this process. It is negative for one that is gone.
func CPU(id int) time.Duration {
	return time.Duration(C.jprof_thread_cpu(C.int32_t(id)))
}

// Runnable reports whether the thread is on a core or waiting for one.
func (t Thread) Runnable() bool { return bool(C.jprof_is_runnable(C.int32_t(t.ID()))) }

// State reads one word of the VM's. It makes no system call.
func (t Thread) State() running.State {
	return stateOf(byte(C.jprof_thread_state(C.uint16_t(t))))
}

// StateHash is a number that most likely changes if a thread runs Java code.
type StateHash uint64

// State is that of the thread at the time.
func (h StateHash) State() running.State { return stateOf(byte(h)) }

// HashStates fills in the hash of each slot.
func HashStates(hashes []StateHash) {
	C.jprof_hash_states((*C.uint64_t)(unsafe.SliceData(hashes)), C.uint32_t(len(hashes)))
}

func stateOf(state byte) running.State {
	switch state &^ 1 { // the odd states are transitions
	case C.JPROF_STATE_IN_JAVA, C.JPROF_STATE_IN_VM:
		return running.Executing
	case 0:
		return running.Opaque
	case C.JPROF_STATE_BLOCKED:
		return running.Blocked
	}
	return running.InNative
}

// Copy samples the thread from its anchor, and reports whether its Java frames stood still.
func (t Thread) Copy(weight time.Duration) bool {
	return bool(C.jprof_capture_other(C.uint16_t(t), C.struct_jprof_charge{weight: C.int64_t(weight)}, nil))
}

// WallFrom samples a thread that is outside Java, for all wall time from now until its next such
// sample. It reports whether the thread's Java frames stood still.
func (t Thread) WallFrom(now time.Duration, activity sample.Activity) bool {
	if activity == sample.Waiting && C.jprof_is_entering_monitor(C.uint16_t(t)) {
		activity = sample.Entering
	}
	charge := C.struct_jprof_charge{weight: C.int64_t(now), event: C.JPROF_WALL_FROM, activity: C.uint8_t(activity)}
	return bool(C.jprof_capture_other(C.uint16_t(t), charge, nil))
}

// WallUntil ends the time of the last WallFrom.
func (t Thread) WallUntil(now time.Duration) {
	C.jprof_capture_weight(C.uint16_t(t), C.struct_jprof_charge{weight: C.int64_t(now), event: C.JPROF_WALL_UNTIL})
}

// Unreached records CPU time of a thread whose stack could not be taken.
func (t Thread) Unreached(weight time.Duration) {
	C.jprof_capture_weight(C.uint16_t(t), C.struct_jprof_charge{weight: C.int64_t(weight), flags: C.JPROF_UNREACHED})
}

// Table shows the table of threads to a running.Picker.
type Table struct{ seen uint32 }

// Slots implements running.Threads.
func (*Table) Slots() int { return Slots() }

// Look implements running.Threads.
func (*Table) Look(slot int) (uint32, running.State) {
	t := Thread(slot)
	if load32(&table.slot[t].kind) != C.JPROF_JAVA || t.Ended() {
		return 0, running.Opaque
	}
	return t.Serial(), t.State()
}

// NextExecuting implements running.Threads.
func (*Table) NextExecuting(from, end int) int {
	return int(C.jprof_next_executing(C.uint32_t(from), C.uint32_t(end)))
}

// CPU implements running.Threads.
func (*Table) CPU(slot int) time.Duration { return Thread(slot).CPU() }

// Runnable implements running.Threads.
func (*Table) Runnable(slot int) bool { return Thread(slot).Runnable() }

// Displaced implements running.Threads.
func (*Table) Displaced(slot int, awake time.Duration) bool {
	return C.jprof_was_displaced(C.int32_t(Thread(slot).ID()), C.jprof_now()-C.int64_t(awake)) != C.JPROF_NO
}

// Started implements running.Threads. It misses some if thousands start between two calls.
func (t *Table) Started(each func(slot int)) {
	now := load32(&table.changes)
	for t.seen = now - min(now-t.seen, C.JPROF_CHANGES); t.seen != now; t.seen++ {
		each(int(load32(&table.changed[t.seen%C.JPROF_CHANGES])))
	}
}

// ReportClocks writes a clock record for each thread that has run since its last one.
func ReportClocks() { C.jprof_report_clocks() }

// FollowNewThreads makes the threads of libraries that have been loaded lately add themselves to the table.
func FollowNewThreads() { C.jprof_follow_new_threads() }

// ProcessCPU is the CPU time of all threads, past and present.
func ProcessCPU() time.Duration { return time.Duration(C.jprof_read_clock(C.CLOCK_PROCESS_CPUTIME_ID)) }

// NewThread describes a thread that did not announce itself.
type NewThread struct {
	ID         int
	Kind, Name string
	VM, JavaID uint64
	Ref        uintptr
}

// Add gives the thread a slot unless it has one.
func Add(t NewThread) {
	c := C.struct_jprof_new_thread{
		id: C.int32_t(t.ID), kind: C.uint32_t(slices.Index(kindNames, t.Kind)), origin: C.JPROF_FOUND,
		vm: C.uintptr_t(t.VM), ref: C.uintptr_t(t.Ref), java_id: C.uint64_t(t.JavaID),
	}
	name := C.CString(t.Name)
	defer C.free(unsafe.Pointer(name))
	C.jprof_thread_add(c, name)
}

// Free empties the slot if it still has this serial.
func (t Thread) Free(serial uint32) { C.jprof_thread_free(C.uint16_t(t), C.uint32_t(serial)) }

// TakeRetired returns a reference that no slot holds any more, or 0.
func TakeRetired() uintptr { return uintptr(C.jprof_take_retired()) }

// Close frees every slot, which ends all timers, and takes no more threads.
func Close() { C.jprof_close_table() }

// SetEngine opens the table for threads, with the address of a struct jprof_engine.
func SetEngine(engine unsafe.Pointer) { C.jprof_set_engine((*C.struct_jprof_engine)(engine)) }
