package shim

// #include "mapped.h"
import "C"

// MapFile implements native.FileMapper.
func (Memory) MapFile(start, size uint64) (addr uint64, unmap func()) {
	mapped := C.jprof_map_file(C.uintptr_t(start), C.size_t(size))
	return uint64(mapped), func() { C.jprof_unmap_file(mapped, C.size_t(size)) }
}
