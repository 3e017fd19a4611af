package recording

import (
	"slices"

	"jprof/cct"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/kernel"
	"jprof/internal/unwind/sample"
	"jprof/stacktrace"
)

// held is coarse samples, which have exact Java frames and weight but no native frames. They wait for
// a sample of the same thread in the same Java context that shows some, and then take those.
type held struct {
	place
	charge
}

func (h held) addTo(add func(place, charge)) {
	if h.samples > 0 {
		add(h.place, h.charge)
	}
}

func (r *Recording) addCPU(t *thread, s *sample.Record, traced stacktrace.Result, at place) {
	h, holds := t.held[traced.Java]
	switch {
	case s.Weight == 0 && holds:
		// Samples that no later one refines take these frames too.
		h.node = at.node
		h.addTo(r.add)
		t.held[traced.Java] = held{place: h.place}
	case s.Weight == 0:
	case s.Coarse:
		if t.held == nil {
			t.held, t.heldSince = map[cct.Node]held{}, r.now
		}
		if !holds || h.labels != at.labels {
			h.addTo(r.add)
			h = held{place: at}
		}
		t.held[traced.Java] = held{h.place, charge{cpu, h.samples + 1, 0, h.amount + s.Weight}}
	default:
		r.addWithKernel(at, s)
	}
}

// addWithKernel shares a sample's weight among the kernel's records: one signal may follow several periods.
func (r *Recording) addWithKernel(at place, s *sample.Record) {
	var chains int64
	for range kernel.Chains(s.Kernel) {
		chains++
	}
	left := s.Weight
	for chain := range kernel.Chains(s.Kernel) {
		leaf, weight := at, left/chains
		for i, addr := range slices.Backward(chain) {
			if i > 0 {
				addr-- // a call may be the last instruction of its function
			}
			r.inKernel = true
			leaf.node = r.tree.Child(leaf.node, r.table.Add(frames.Frame{Kind: frames.Kernel, Address: r.kernel.Start(addr)}))
		}
		r.add(leaf, charge{cpu, 1, 0, weight})
		left, chains = left-weight, chains-1
	}
	if left != 0 {
		r.add(at, charge{cpu, 1, 0, left})
	}
}

// settle adds a thread's held samples as they are.
func (r *Recording) settle(t *thread) {
	for _, h := range t.held {
		h.addTo(r.add)
	}
	t.held = nil
}
