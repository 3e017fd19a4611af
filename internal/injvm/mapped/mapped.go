// Package mapped reaches the file of a loaded library that has been deleted or replaced since.
package mapped

/*
#cgo CFLAGS: -D_GNU_SOURCE
#include "mapped.h"
*/
import "C"

// File is a native.FileMapper. The caller must just have read the header at start.
func File(start, size uint64) (addr uint64, unmap func()) {
	file := C.jprof_map_file(C.uintptr_t(start), C.size_t(size))
	return uint64(file), func() { C.jprof_unmap_file(file, C.size_t(size)) }
}
