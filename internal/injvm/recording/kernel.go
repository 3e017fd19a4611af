package recording

import (
	"slices"

	"jprof/cct"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
)

// addKernelFrames gives them to the sample s of a system call, which is the last that is held, and to earlier ones of
// the same call: perf begins to watch a thread only after its first samples in the kernel.
func (r *Recording) addKernelFrames(held []heldSample, call cct.Node, s *sample.Record) {
	if r.source.KernelChain == nil || s.Marker != "" {
		return
	}
	for i, h := range slices.Backward(held) {
		if h.timer != sample.TickInSyscall || h.node != call {
			continue
		}
		chain := r.source.KernelChain(s.Slot, s.Context.PC(), s.Context.SP())
		if chain == nil {
			return
		}
		r.inKernel = true
		for depth, addr := range slices.Backward(chain) {
			if depth > 0 {
				addr-- // a call may be the last instruction of its function
			}
			held[i].node = r.tree.Child(held[i].node, r.table.Add(frames.Frame{Kind: frames.Kernel, Address: r.kernel.Start(addr)}))
		}
	}
}
