// Package kernel reads perf's call chains and names the kernel's functions. It may import only descriptors.
package kernel

import (
	"iter"

	"golang.org/x/sys/unix"
)

// Chains yields the call chain of each sample among perf's records, the leaf first. The chain of a
// sample in user mode is empty.
func Chains(records []uint64) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		const firstMarker = 1<<64 + unix.PERF_CONTEXT_MAX
		for rest := records; len(rest) > 0; {
			kind, words := uint32(rest[0]), int(rest[0]>>48)/8
			if words == 0 || words > len(rest) {
				return
			}
			if kind == unix.PERF_RECORD_SAMPLE && words >= 2 {
				chain := rest[2:words] // after the header and the count
				for len(chain) > 0 && chain[0] >= firstMarker {
					chain = chain[1:]
				}
				if !yield(chain) {
					return
				}
			}
			rest = rest[words:]
		}
	}
}
