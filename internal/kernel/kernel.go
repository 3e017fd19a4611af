// Package kernel reads perf's call chains and names the kernel's functions. It imports nothing of ours.
package kernel

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// SymbolFile lists the kernel's symbols. Without privilege, all of its addresses are 0.
const SymbolFile = "/proc/kallsyms"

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

// Names gives the function at each of the sorted addresses, or "". The kernel takes most of a tenth of
// a second to list all of its symbols, so reading stops after the last that can matter.
func Names(symbols io.Reader, addrs []uint64) []string {
	names, starts := make([]string, len(addrs)), make([]uint64, len(addrs))
	lines := bufio.NewScanner(symbols)
	for lines.Scan() {
		address, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		start, err := strconv.ParseUint(string(address), 16, 64)
		if err != nil || len(rest) < 3 || !bytes.ContainsAny(rest[:1], "tTwW") {
			continue
		}
		// The kernel's own symbols are sorted, and come first. Those of modules are not.
		name, _, inModule := bytes.Cut(rest[2:], []byte("\t"))
		i, _ := slices.BinarySearch(addrs, start)
		if start == 0 || i == len(addrs) && !inModule {
			break
		}
		if i < len(addrs) && start > starts[i] {
			names[i], starts[i] = string(name), start
		}
	}
	for i := 1; i < len(addrs); i++ {
		if starts[i] == 0 {
			names[i] = names[i-1]
		}
	}
	return names
}
