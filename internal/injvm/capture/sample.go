package capture

// #include "capture.h"
import "C"

import (
	"time"
	"unsafe"

	"jprof/internal/shared/schema"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/sample"
)

// markers names the samples that have a weight and no stack.
var markers = map[C.uint16_t]string{
	C.JPROF_LOST:        schema.Lost,
	C.JPROF_UNREACHED:   schema.Unresolved("thread not stopped"),
	C.JPROF_NOT_SAMPLED: schema.NotSampled,
}

func decode(s *sample.Record, record []byte) {
	c := (*C.struct_jprof_sample)(unsafe.Pointer(&record[0]))
	has := func(flag C.uint16_t) bool { return c.charge.flags&flag != 0 }
	*s = sample.Record{
		Slot: int(c.record.slot), Event: sample.Event(c.charge.event), Activity: sample.Activity(c.charge.activity),
		Weight: int64(c.charge.weight), Actual: int64(c.charge.actual), Allocated: int64(c.charge.allocated),
		Ref: uintptr(c.charge.ref), Timer: sample.Timer(c.charge.timer), Spare: bool(c.charge.spare),
	}
	if c.charge.flags >= C.JPROF_LOST || s.Event == sample.WallUntil {
		s.Marker = markers[c.charge.flags]
		return
	}
	rest := record[C.sizeof_struct_jprof_sample:]
	s.Name, s.Mounted = sample.Name{Bytes: rest[:c.name_size], Known: has(C.JPROF_NAMED), Wide: has(C.JPROF_WIDE_NAME)}, uint64(c.mounted)
	rest = rest[(c.name_size+7)&^7:]
	s.Labels = decodeLabels(rest[:c.labels_size])
	rest = rest[(c.labels_size+7)&^7:]
	s.Class = rest[:c.detail_size]
	s.Sample = sample.Sample{
		Epoch:       sample.Epoch{Unloads: uint64(c.unloads), Collections: uint64(c.collections), Sweeps: uint64(c.sweeps)},
		Context:     *(*sample.Context)(unsafe.Pointer(&c.context)),
		Interrupted: has(C.JPROF_INTERRUPTED), InJava: has(C.JPROF_IN_JAVA), Truncated: has(C.JPROF_TRUNCATED), Unmounted: has(C.JPROF_UNMOUNTED),
		Rebuilding: uint64(c.rebuilding), Poll: uint64(c.poll), Code: uint64(c.code), Low: uint64(c.low), Base: uint64(c.base),
		Stack: words(rest[(c.detail_size+7)&^7:][:c.stack_size]),
	}
}

func words(b []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/8)
}

// Now gives the present epoch.
func Now() sample.Epoch {
	return sample.Epoch{Unloads: uint64(C.jprof_unloads()), Collections: load64(&C.jprof_collections), Sweeps: uint64(C.jprof_sweeps())}
}

// Clock reads the monotonic clock that wall samples are dated by.
func Clock() time.Duration { return time.Duration(C.jprof_now()) }

// Layout is all that the C half knows of the VM.
type Layout struct {
	Thread  hotspot.ThreadLayout
	Heap    hotspot.HeapLayout
	Env     uint64 // the offset of the JNIEnv in a JavaThread
	Unloads uint64 // the address of the count of unloaded classes, or 0
	Sweeps  uint64 // the address of the count of the code cache's sweeps, or 0
}

// SetLayout must come before any thread is added. Without it, threads have no JavaThread.
func SetLayout(l Layout) {
	type u = C.uint64_t
	t, h := l.Thread, l.Heap
	C.jprof_layout = C.struct_jprof_layout{
		known: true, env: u(l.Env), unloads: C.uintptr_t(l.Unloads), sweeps: C.uintptr_t(l.Sweeps),
		state: u(t.State), anchor: u(t.Anchor), stack_base: u(t.StackBase), stack_size: u(t.StackSize),
		allocated: u(t.Allocated), allocation_start: u(t.AllocationStart),
		allocation_top: u(t.AllocationTop), pending_monitor: u(t.PendingMonitor), running_id: u(t.RunningID),
		deopt_array: u(t.DeoptArray), deopt_count: u(t.DeoptCount), poll: u(t.Poll),
		object: u(t.Object), virtual_thread: u(t.VirtualThread), object_is_handle: C.bool(t.ObjectIsHandle),
		compressed: C.bool(h.Compressed), coloured: C.bool(h.Coloured), forwarding: C.bool(h.Forwarding),
		base: u(h.Base), shift: u(h.Shift), bad_mask: u(h.BadMask),
		thread_name: u(h.ThreadName), string_value: u(h.StringValue), string_coder: u(h.StringCoder),
		array_length: u(h.ArrayLength), array_data: u(h.ArrayData),
		continuation_entry: u(h.ContinuationEntry), continuation: u(h.Continuation), tail: u(h.Tail), thread_id: u(h.ThreadID),
		chunk_parent: u(h.ChunkParent), chunk_size: u(h.ChunkSize), chunk_sp: u(h.ChunkSP), chunk_stack: u(h.ChunkStack),
		chunk_bottom: u(h.ChunkBottom), chunk_arguments: u(h.ChunkArguments),
	}
}
