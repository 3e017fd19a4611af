package hotspot

import (
	"errors"
	"fmt"
	"maps"
	"runtime"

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

	codeHeaps   []codeHeap
	entryReturn uint64
	codelets    []Codelet
	stubs       []Stub
	stubsSorted bool

	round   uint64
	blobs   map[uint64]*Blob
	methods map[uint64]*Method
	classes map[string]*classHistory
	scratch []byte
}

// Open reads the VM's layout, which is possible as soon as libjvm is loaded. It fails for a VM whose
// stacks this package cannot read.
func Open(from memory.Reader, symbols Symbols) (*VM, error) {
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("frames on %s are unknown", runtime.GOARCH)
	}
	vm := &VM{mem: memory.NewView(from), Now: func() sample.Epoch { return sample.Epoch{} }}
	vm.blobs, vm.methods, vm.classes = map[uint64]*Blob{}, map[uint64]*Method{}, map[string]*classHistory{}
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
	return nil
}

// NextRound says that the VM has run on, so each blob and method is checked again at its next use.
// A round must begin after the samples that it serves were taken.
func (vm *VM) NextRound() { vm.round++ }

// Forget drops the blobs and methods that were last used this many rounds ago, or more.
func (vm *VM) Forget(rounds uint64) {
	maps.DeleteFunc(vm.blobs, func(_ uint64, b *Blob) bool { return b.round+rounds <= vm.round })
	maps.DeleteFunc(vm.methods, func(_ uint64, m *Method) bool { return m.round+rounds <= vm.round })
	used := map[*classHistory]bool{}
	for _, m := range vm.methods {
		used[m.class] = true
	}
	maps.DeleteFunc(vm.classes, func(_ string, c *classHistory) bool { return !used[c] })
}

// Code reads machine code into p. What cannot be read is zero.
func (vm *VM) Code(addr uint64, p []byte) error {
	vm.mem.Fill(addr, p)
	return vm.mem.Err()
}

// get reads an unsigned member of the object at addr, or a static one at 0.
func (vm *VM) get(addr uint64, f field) uint64 { return vm.mem.Uint(addr+f.offset, f.size) }

func (vm *VM) getSigned(addr uint64, f field) int64 { return vm.mem.Int(addr+f.offset, f.size) }

// place reads an address that some JDKs keep as a pointer, and others as an offset from base.
func (vm *VM) place(addr uint64, pointer field, base uint64, offset field) uint64 {
	if pointer.exists() {
		return vm.get(addr, pointer)
	}
	return base + uint64(vm.getSigned(addr, offset))
}
