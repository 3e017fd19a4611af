package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// ThreadLayout gives the offsets in a JavaThread that a copy of its state needs.
type ThreadLayout struct {
	State, Anchor, StackBase, StackSize uint64
	PendingMonitor                      uint64
	RunningID                           uint64 // the Java id of the thread that runs on it; 0 before JDK 24
	// A thread has allocated the first of these, and the distance between the other two.
	Allocated, AllocationStart, AllocationTop uint64
	Poll                                      uint64 // the pc of the safepoint poll that last trapped
	DeoptArray, DeoptCount                    uint64 // a pointer in the thread, and a count behind it
	Object, VirtualThread                     uint64 // the java.lang.Thread; VirtualThread is 0 before JDK 21
	ObjectIsHandle                            bool
}

// ThreadLayout describes a JavaThread.
func (vm *VM) ThreadLayout() ThreadLayout {
	return ThreadLayout{
		State: vm.threadState.offset, Anchor: vm.threadAnchor.offset,
		StackBase: vm.stackBase.offset, StackSize: vm.stackSize.offset,
		Allocated: vm.allocated.offset, AllocationStart: vm.tlab.offset + vm.tlabStart.offset,
		AllocationTop: vm.tlab.offset + vm.tlabTop.offset, PendingMonitor: vm.pendingMonitor.offset, RunningID: vm.runningID.offset,
		DeoptArray: vm.deoptArray.offset, DeoptCount: vm.deoptCount.offset, Poll: vm.poll.offset,
		Object: vm.threadObject.offset, VirtualThread: vm.virtualThread.offset, ObjectIsHandle: vm.Version >= 16,
	}
}

// ThreadID gives the kernel's id of the JavaThread at addr.
func (vm *VM) ThreadID(addr uint64) (int, error) {
	tid := vm.mem.Int(vm.get(addr, vm.osThread)+vm.threadID.offset, 4)
	return int(tid), vm.mem.Err()
}

// Park finds the native method that parks a thread: its class, and the C function that it is bound to.
func (vm *VM) Park(classes Classes) (class string, function uint64, err error) {
	if class = "jdk/internal/misc/Unsafe"; vm.Version == 8 {
		class = "sun/misc/Unsafe"
	}
	id, err := classes.MethodID(class, "park", "(ZJ)V")
	function = vm.mem.Word(vm.mem.Word(id) + vm.methodSize) // it follows the Method
	return class, function, errors.Join(err, vm.mem.Err())
}

// Classes is the part of JNI that finds the members of Java classes.
type Classes interface {
	FieldID(class, name, descriptor string) (uint64, error)
	MethodID(class, name, descriptor string) (uint64, error)
}

// HeapLayout says how to follow references from a thread to its name and its frozen frames.
type HeapLayout struct {
	Compressed  bool // a reference in an object is Base + (32 bits << Shift)
	Base, Shift uint64
	BadMask     uint64 // ZGC: the address of the bits that mark a reference as possibly outdated
	Coloured    bool   // generational ZGC: the address is above the colour bits
	Forwarding  bool   // Shenandoah: an object's header may point to its newer copy

	ThreadName, StringValue, ArrayLength, ArrayData uint64
	StringCoder                                     uint64 // 0 on JDK 8, whose strings are all UTF-16

	// ContinuationEntry is 0 where there are no virtual threads. It is an offset in the JavaThread.
	ContinuationEntry, Continuation, Tail, ThreadID uint64
	ChunkParent, ChunkSize, ChunkSP, ChunkStack     uint64
	ChunkBottom, ChunkArguments                     uint64 // a JDK has one of the two
}

// HeapLayout describes the Java heap. The stubs must be known.
func (vm *VM) HeapLayout(classes Classes) (HeapLayout, error) {
	const fieldTagBits = 2 // an instance field's id is its offset, above these
	var failed error
	offset := func(class, name, descriptor string) uint64 {
		id, err := classes.FieldID(class, name, descriptor)
		failed = errors.Join(failed, err)
		return id >> fieldTagBits
	}
	h := vm.references()
	h.ThreadName = offset("java/lang/Thread", "name", "Ljava/lang/String;")
	if vm.Version == 8 {
		h.StringValue = offset("java/lang/String", "value", "[C")
	} else {
		h.StringValue, h.StringCoder = offset("java/lang/String", "value", "[B"), offset("java/lang/String", "coder", "B")
	}
	if h.ContinuationEntry = vm.continuationEntry(); h.ContinuationEntry != 0 {
		const chunk = "jdk/internal/vm/StackChunk"
		h.Continuation = 16 // ContinuationEntry::_cont, which no JDK exports
		h.ThreadID = offset("java/lang/Thread", "tid", "J")
		h.Tail = offset("jdk/internal/vm/Continuation", "tail", "L"+chunk+";")
		h.ChunkParent, h.ChunkSize, h.ChunkSP = offset(chunk, "parent", "L"+chunk+";"), offset(chunk, "size", "I"), offset(chunk, "sp", "I")
		// Updates of JDK 21 have the later field too.
		if id, err := classes.FieldID(chunk, "bottom", "I"); err == nil {
			h.ChunkBottom = id >> fieldTagBits
		} else {
			h.ChunkArguments = offset(chunk, "argsize", "I")
		}
		// The frames follow the chunk's fields. A method leads to its class, which has their size.
		id, err := classes.MethodID(chunk, "isEmpty", "()Z")
		class := vm.get(vm.get(vm.get(vm.mem.Word(id), vm.constMethod), vm.constants), vm.poolHolder)
		h.ChunkStack, failed = vm.get(class, vm.classLayout)&^7, errors.Join(failed, err)
	}
	if err := errors.Join(failed, vm.mem.Err()); err != nil {
		return HeapLayout{}, fmt.Errorf("finding the fields of threads: %w", err)
	}
	return h, nil
}

func (vm *VM) references() HeapLayout {
	h := HeapLayout{Compressed: vm.Flag("UseCompressedOops"), Forwarding: vm.Flag("UseShenandoahGC")}
	switch {
	case vm.Flag("UseCompactObjectHeaders"):
		h.ArrayLength, h.ArrayData = 8, 12
	case vm.Flag("UseCompressedClassPointers"):
		h.ArrayLength, h.ArrayData = 12, 16
	case vm.Version >= 23: // JDK-8139457
		h.ArrayLength, h.ArrayData = 16, 20
	default:
		h.ArrayLength, h.ArrayData = 16, 24
	}
	zgc, generational := vm.Flag("UseZGC"), vm.Flag("ZGenerational") || vm.Version >= 24
	switch {
	case zgc && generational:
		h.BadMask, h.Coloured = vm.get(vm.get(0, vm.zGlobals), vm.zLoadBadMask), true
	case zgc && vm.xGlobals.exists():
		h.BadMask = vm.get(vm.get(0, vm.xGlobals), vm.xBadMask)
	case zgc:
		h.BadMask = vm.get(vm.get(0, vm.zGlobals), vm.zBadMask)
	}
	h.Base, h.Shift = vm.get(0, vm.oopBase), vm.get(0, vm.oopShift)
	return h
}

// continuationEntry finds JavaThread::_cont_entry, which JDK 21 does not export, in the return
// barrier: it begins by moving the stack pointer there.
func (vm *VM) continuationEntry() uint64 {
	load := []byte{0x49, 0x8b, 0xa7} // mov rsp, [r15 + disp32]
	for _, s := range vm.stubs {
		if s.IsReturnBarrier() {
			if _, rest, ok := bytes.Cut(vm.mem.Bytes(s.Start, 64), load); ok && len(rest) >= 4 {
				return uint64(binary.LittleEndian.Uint32(rest))
			}
		}
	}
	return 0
}
