package hotspot

import (
	"strings"

	"jprof/internal/unwind/sample"
)

// BlobKind says what a piece of generated code is for.
type BlobKind uint8

// Kinds of blob.
const (
	OtherBlob       BlobKind = iota // stubs and adapters
	CompiledBlob                    // a method compiled by C1, C2 or JVMCI
	WrapperBlob                     // the wrapper of a native method, or a method-handle intrinsic
	UpcallBlob                      // where a foreign function calls Java
	DeoptimiserBlob                 // replaces a compiled frame with interpreted ones
)

var blobKinds = map[string]BlobKind{
	"nmethod": CompiledBlob, "native nmethod": WrapperBlob,
	"DeoptimizationBlob": DeoptimiserBlob, "UncommonTrapBlob": DeoptimiserBlob,
}

// Blob is a piece of the code cache.
type Blob struct {
	// The members that every step and every round read come first, to touch few cache lines.
	FrameSize uint64 // in bytes, with the return address; 0 if it has no fixed size
	Kind      BlobKind
	OSR, gone bool
	deopt     [2]uint64
	// Entry is where a method begins to build its frame, and Complete where it has done so.
	Entry, Complete uint64
	Start, End      uint64 // of its code

	round    uint64
	addr     uint64
	identity blobIdentity
	// Stubs is where the stubs begin that a method calls to reach the interpreter.
	Stubs uint64
	// SavedAt is an offset from the frame's unextended sp: where a deoptimised frame keeps its pc, or an
	// upcall the previous frame anchor.
	SavedAt uint64
	serial  uint64 // the value of VM.blobsRead

	debug debugData
	Since sample.Epoch
	name  *string // may be nil for a method
}

// blobIdentity differs between any two blobs that follow each other at one address.
type blobIdentity struct{ name, size, compileID uint64 }

type codeHeap struct {
	addr, low, limit, segments, shift uint64
}

func (vm *VM) findHeaps() {
	addrs := []uint64{}
	if vm.heap.exists() {
		addrs = append(addrs, vm.get(0, vm.heap))
	} else {
		array := vm.get(0, vm.heaps)
		for i := range min(vm.get(array, vm.arrayLength), 8) {
			addrs = append(addrs, vm.mem.Word(vm.get(array, vm.arrayData)+8*i))
		}
	}
	vm.codeHeaps = nil
	for _, h := range addrs {
		space := h + vm.heapMemory.offset
		vm.codeHeaps = append(vm.codeHeaps, codeHeap{
			addr: h, low: vm.get(space, vm.spaceLow), limit: vm.get(space, vm.spaceLimit),
			segments: vm.get(h+vm.heapSegments.offset, vm.spaceLow), shift: vm.get(h, vm.segmentShift),
		})
	}
	low, limit := ^uint64(0), uint64(0)
	for _, h := range vm.codeHeaps {
		low, limit = min(low, h.low), max(limit, h.limit)
	}
	vm.codeLow, vm.codeSpan = low, limit-low
}

func (vm *VM) heapOf(pc uint64) *codeHeap {
	for i := range vm.codeHeaps {
		if h := &vm.codeHeaps[i]; h.low <= pc && pc < h.limit {
			return h
		}
	}
	return nil
}

// InCode reports whether pc is in the address range that is reserved for generated code.
func (vm *VM) InCode(pc uint64) bool { return pc-vm.codeLow < vm.codeSpan && vm.heapOf(pc) != nil }

// Blob finds the code that pc is in.
func (vm *VM) Blob(pc uint64) (*Blob, error) {
	addr := vm.blobAddress(pc)
	if vm.mem.Err() != nil || addr == 0 {
		return nil, ErrNoCode
	}
	b := vm.blobs.Get(addr)
	if b == nil || !vm.HasBlob(b) {
		if b = vm.readBlob(addr); b == nil {
			return nil, ErrNoCode
		}
		vm.blobs.Put(addr, b)
	}
	if pc < b.Start || pc >= b.End {
		return nil, ErrNoCode
	}
	return b, nil
}

// blobAddress follows the segment map, in which each byte is the distance back towards the block's start.
func (vm *VM) blobAddress(pc uint64) uint64 {
	const free, maxHops = 0xff, 1 << 14
	h := vm.heapOf(pc)
	if h == nil || pc >= vm.get(h.addr+vm.heapMemory.offset, vm.spaceHigh) {
		return 0
	}
	segment := (pc - h.low) >> h.shift
	for range maxHops {
		back := vm.mem.Uint(h.segments+segment, 1)
		if back == free || back > segment {
			return 0
		}
		if back == 0 {
			return h.low + segment<<h.shift + vm.blockSize
		}
		segment -= back
	}
	return 0
}

// HasBlob reports whether b is still where it was read.
func (vm *VM) HasBlob(b *Blob) bool {
	if b.round != vm.round && !b.gone {
		b.round, b.gone = vm.round, !vm.unchanged(b)
	}
	return !b.gone
}

func (vm *VM) unchanged(b *Blob) bool {
	block := vm.copyOf(b.addr-vm.blockSize, vm.blockSize+vm.identityExtent)
	header := block[vm.blockSize:]
	id := blobIdentity{name: header.get(vm.blobName), size: header.get(vm.blobSize)}
	if b.IsMethod() {
		id.compileID = vm.get(b.addr, vm.compileID)
	}
	return vm.mem.Err() == nil && block.get(vm.blockUsed) != 0 && id == b.identity
}

// IsMethod reports whether the blob belongs to a Java method.
func (b *Blob) IsMethod() bool { return b.Kind == CompiledBlob || b.Kind == WrapperBlob }

// IsDeoptHandler reports whether a frame that returns to pc has been deoptimised.
func (b *Blob) IsDeoptHandler(pc uint64) bool {
	return b.Kind == CompiledBlob && (pc == b.deopt[0] || pc == b.deopt[1])
}

func (vm *VM) readBlob(addr uint64) *Blob {
	vm.blobsRead++
	header := vm.copyOf(addr, vm.blobExtent)
	b := &Blob{addr: addr, round: vm.round, serial: vm.blobsRead}
	b.identity = blobIdentity{name: header.get(vm.blobName), size: header.get(vm.blobSize)}
	if b.Kind = vm.kinds[b.identity.name]; !b.IsMethod() {
		name := vm.mem.CString(b.identity.name)
		b.name, b.Kind = &name, blobKinds[name]
	}
	b.Start, b.End = header.place(vm.codeBegin, addr, vm.codeOffset), addr+b.identity.size
	b.FrameSize = 8 * uint64(max(header.getSigned(vm.frameSize), 0))
	b.Complete = b.Start + uint64(header.getSigned(vm.frameComplete))
	switch {
	case b.IsMethod():
		vm.readNmethod(b)
	case vm.isUpcall(*b.name):
		b.Kind, b.SavedAt = UpcallBlob, vm.upcallAnchor(addr)
	}
	b.Since = vm.now()
	if !vm.unchanged(b) {
		return nil
	}
	if b.IsMethod() { // its name is a constant of the VM's
		vm.kinds[b.identity.name] = b.Kind
	}
	return b
}

func (vm *VM) readNmethod(b *Blob) {
	// The compile id comes first, so that unchanged notices a blob that is replaced during the copy.
	addr := b.addr
	b.identity.compileID = vm.get(addr, vm.compileID)
	header := vm.copyOf(addr, vm.nmethodExtent)
	b.Entry = header.place(vm.verifiedEntry, b.Start, vm.verifiedOffset)
	b.OSR = header.getSigned(vm.entryBCI) >= 0
	if b.OSR && b.Kind == CompiledBlob {
		b.Entry = header.get(vm.osrEntry)
	}
	b.Stubs = addr + header.get(vm.stubOffset)
	b.SavedAt = uint64(header.getSigned(vm.originalPC))
	b.deopt[0] = header.place(vm.deoptHandler, addr, vm.deoptOffset)
	b.deopt[1] = header.place(vm.deoptMHHandler, addr, vm.deoptMHOffset)
	b.debug = vm.findDebugData(addr, header)
}

// HandlesPolls reports whether compiled code goes to the blob to wait at a safepoint.
func (b *Blob) HandlesPolls() bool { return !b.IsMethod() && *b.name == "SafepointBlob" }

// IsAdapter reports whether the blob passes arguments between interpreted and compiled methods.
func (b *Blob) IsAdapter() bool { return !b.IsMethod() && strings.HasSuffix(*b.name, "adapters") }
