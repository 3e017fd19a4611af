package hotspot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"jprof/internal/unwind/addrmap"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/memory"
	"jprof/internal/unwind/sample"
)

// Errors that a lookup gives when the VM's memory is not what it is taken for.
var (
	ErrNoCode   = errors.New("freed code")
	ErrNoMethod = errors.New("unreadable method")
)

// VM is one HotSpot instance. It is not safe for concurrent use.
type VM struct {
	// Version is the JDK's feature release, such as 21.
	Version int
	// Now gives the present epoch. It dates what is read.
	Now func() sample.Epoch

	layout
	mem       *memory.View
	flagTable map[string]uint64

	codeHeaps                       []codeHeap
	codeLow, codeSpan               uint64
	interpreterLow, interpreterSpan uint64
	entryReturn                     uint64
	codelets                        []Codelet
	stubs                           []Stub
	stubsSorted                     bool

	round      uint64
	unloading  bool   // the VM has been seen to unload a class
	replacing  bool   // some method has been found to be gone
	blobsRead  uint64 // a clock that orders the checks of methods against the reading of blobs
	blobs      addrmap.Map[Blob]
	methods    addrmap.Map[Method]
	classes    addrmap.Map[class] // by constant pool
	histories  map[string]*classHistory
	kinds      map[uint64]BlobKind // of methods, by the address of the blob's name
	copy, text []byte
	lines      []frames.LineStart
}

// Open reads the VM's layout, which is possible as soon as libjvm is loaded. It fails for a VM whose
// stacks this package cannot read.
func Open(from memory.Reader, symbols Symbols) (*VM, error) {
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("frames on %s are unknown", runtime.GOARCH)
	}
	vm := &VM{mem: memory.NewView(from), Now: func() sample.Epoch { return sample.Epoch{} }}
	vm.histories, vm.kinds = map[string]*classHistory{}, map[uint64]BlobKind{}
	t, err := readTables(vm.mem, symbols)
	if err != nil {
		return nil, err
	}
	if err := vm.resolve(t); err != nil {
		return nil, err
	}
	vm.Version = int(vm.get(0, vm.major))
	if vm.heap.exists() { // JDK 8 numbers its VM 25
		vm.Version = 8
	}
	if vm.Version > newestKnown {
		return nil, fmt.Errorf("JDK %d is newer than this jprof", vm.Version)
	}
	vm.readFlags()
	return vm, vm.mem.Err()
}

// FindCode locates the code cache and the interpreter, once the VM has started.
func (vm *VM) FindCode() error {
	vm.findHeaps()
	vm.findCodelets()
	vm.entryReturn = vm.get(0, vm.callStubReturn)
	if err := vm.mem.Err(); err != nil {
		return fmt.Errorf("reading the code cache: %w", err)
	}
	if len(vm.codeHeaps) == 0 || len(vm.codelets) == 0 {
		return errors.New("this JVM has no template interpreter")
	}
	vm.interpreterLow = vm.codelets[0].Start
	vm.interpreterSpan = vm.codelets[len(vm.codelets)-1].End - vm.interpreterLow
	return nil
}

// NextRound says that the VM has run on, so each blob and method is checked again at its next use.
// A round must begin after the samples that it serves were taken.
func (vm *VM) NextRound() {
	vm.round++
	vm.now()
}

func (vm *VM) now() sample.Epoch {
	epoch := vm.Now()
	vm.unloading = epoch.Unloads > 0
	return epoch
}

// Forget drops the blobs and methods that were last used this many rounds ago, or more.
func (vm *VM) Forget(rounds uint64) {
	vm.blobs.DeleteFunc(func(b *Blob) bool { return b.round+rounds <= vm.round })
	vm.methods.DeleteFunc(func(m *Method) bool { return m.round+rounds <= vm.round })
	vm.classes = addrmap.Map[class]{}
	used := map[*classHistory]bool{}
	for m := range vm.methods.Values() {
		used[m.class.history] = true
	}
	maps.DeleteFunc(vm.histories, func(_ string, h *classHistory) bool { return !used[h] })
}

// Code reads machine code into p. What cannot be read is zero.
func (vm *VM) Code(addr uint64, p []byte) error {
	vm.mem.Fill(addr, p)
	return vm.mem.Err()
}

// get reads an unsigned member of the object at addr, or a static one at 0.
func (vm *VM) get(addr uint64, f field) uint64 { return vm.mem.Uint(addr+f.offset, f.size) }

// object is a copy of the first bytes of a C++ object. It is valid until the next is made.
type object []byte

// copyOf takes a size from the layout. A spare word lets get read whole words.
func (vm *VM) copyOf(addr, size uint64) object {
	vm.copy = slices.Grow(vm.copy[:0], int(size)+8)
	vm.mem.Fill(addr, vm.copy[:size])
	return vm.copy[:size+8]
}

func (o object) get(f field) uint64 {
	unused := 64 - 8*f.size
	return binary.LittleEndian.Uint64(o[f.offset:]) << unused >> unused
}

func (o object) getSigned(f field) int64 {
	unused := 64 - 8*f.size
	return int64(binary.LittleEndian.Uint64(o[f.offset:])) << unused >> unused
}

// place reads an address that some JDKs keep as a pointer, and others as an offset from base.
func (o object) place(pointer field, base uint64, offset field) uint64 {
	if pointer.exists() {
		return o.get(pointer)
	}
	return base + uint64(o.getSigned(offset))
}
