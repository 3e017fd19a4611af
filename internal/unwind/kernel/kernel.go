// Package kernel reads perf's call chains and names the kernel's functions.
package kernel

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// Call is the place in a program from which a thread has entered the kernel.
type Call struct{ PC, SP uint64 }

// What an event must sample for ParseSample.
const (
	SampleType    = unix.PERF_SAMPLE_CALLCHAIN | unix.PERF_SAMPLE_REGS_USER
	UserRegisters = 1<<7 | 1<<8 // RSP and RIP
)

// ParseSample reads the body of a sample. The chain has the leaf first, and is nil if the sample is not whole.
func ParseSample(body []byte) (from Call, chain []uint64) {
	const firstMarker = 1<<64 + unix.PERF_CONTEXT_MAX
	words := make([]uint64, len(body)/8)
	_, _ = binary.Decode(body, binary.NativeEndian, words)
	// The chain's length, the chain, the kind of registers, and the two registers.
	if len(words) < 4 || words[0] != uint64(len(words)-4) {
		return Call{}, nil
	}
	chain = words[1 : len(words)-3]
	for len(chain) > 0 && chain[0] >= firstMarker {
		chain = chain[1:]
	}
	return Call{SP: words[len(words)-2], PC: words[len(words)-1]}, chain
}
