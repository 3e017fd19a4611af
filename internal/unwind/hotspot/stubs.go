package hotspot

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// Stub is a routine that the VM generated and named to JVMTI. One blob may hold many.
type Stub struct {
	Name       string
	Start, End uint64
}

// AddStubs makes routines known.
func (vm *VM) AddStubs(stubs []Stub) {
	for _, s := range stubs {
		// The blobs that hold the routines are announced as well, and would hide them.
		if !strings.HasPrefix(s.Name, "StubRoutines") && s.Name != "vtable chunks" {
			s.Name = stubName(s.Name)
			vm.stubs, vm.stubsSorted = append(vm.stubs, s), false
		}
	}
}

// Stub finds the routine that pc is in, in a blob that is no method. A blob with no known routine
// there stands for itself.
func (vm *VM) Stub(b *Blob, pc uint64) Stub {
	if !vm.stubsSorted {
		slices.SortStableFunc(vm.stubs, func(a, b Stub) int { return cmp.Compare(a.Start, b.Start) })
		vm.stubsSorted = true
	}
	s := Stub{stubName(*b.name), b.Start, b.End}
	if i := sort.Search(len(vm.stubs), func(i int) bool { return vm.stubs[i].Start > pc }) - 1; i >= 0 {
		if known := vm.stubs[i]; known.Start >= b.Start && pc < known.End {
			s = known
		}
	}
	return s
}

func stubName(name string) string {
	name = strings.TrimPrefix(name, "Stub Generator ") // JDK-8336658
	// These end in a signature, which would make one frame for each.
	for _, family := range []string{"I2C/C2I adapters", upcallPrefix} {
		if strings.HasPrefix(name, family) {
			return family
		}
	}
	return name
}

const upcallPrefix = "upcall_stub"

func (vm *VM) isUpcall(blobName string) bool {
	return vm.Version >= 21 && strings.HasPrefix(blobName, upcallPrefix)
}

func (vm *VM) upcallAnchor(blob uint64) uint64 {
	if vm.upcallData.exists() {
		return vm.mem.Uint(blob+vm.upcallData.offset, 4)
	}
	// JDK 21 does not export the member, which is the last of the blob's header.
	return vm.mem.Uint(blob+vm.get(blob, vm.blobHeaderSize)-8, 4)
}

// IsReturnBarrier reports whether a frame that returns to s has callers that are frozen on the heap.
func (s Stub) IsReturnBarrier() bool {
	return strings.HasPrefix(s.Name, "Cont thaw return barrier") || strings.HasPrefix(s.Name, "cont_returnBarrier")
}

// IsThaw reports whether s brings frozen frames back. The stack then holds none of the virtual thread's.
func (s Stub) IsThaw() bool {
	return s.IsReturnBarrier() || s.Name == "Cont thaw" || s.Name == "cont_thaw"
}

// The two methods at the root of every virtual thread. The first runs on the carrier's side.
const (
	continuationMount = "jdk.internal.vm.Continuation.enterSpecial"
	continuationRoot  = "jdk.internal.vm.Continuation.enter"
)

// MountsContinuation reports whether a frame of m separates a virtual thread from its carrier.
func (m *Method) MountsContinuation() bool { return m.mounts }

// StartsContinuation reports whether a frame of m is the oldest of a virtual thread.
func (m *Method) StartsContinuation() bool { return m.starts }
