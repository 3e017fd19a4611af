package shim

import (
	"runtime/debug"
	"unsafe"

	"jprof/internal/unwind/memory"
)

// Memory is this process's address space. A fault reaches Go through the dispatcher, as a panic.
type Memory struct{}

// Read implements memory.Reader.
func (Memory) Read(addr uint64, p []byte) error { return guarded(addr, p, false) }

// Write stores p at addr.
func (Memory) Write(addr uint64, p []byte) error { return guarded(addr, p, true) }

func guarded(addr uint64, p []byte, write bool) (err error) {
	// Go treats a pointer below the first page as a fatal bug of its own, and high addresses are the kernel's.
	const lowest, highest = 1 << 12, 1 << 56
	if addr < lowest || addr >= highest {
		return memory.ErrFault
	}
	old := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(old)
		if recover() != nil {
			err = memory.ErrFault
		}
	}()
	foreign := unsafe.Slice((*byte)(unsafe.Add(nil, addr)), len(p))
	if write {
		copy(foreign, p)
	} else {
		copy(p, foreign)
	}
	return nil
}
