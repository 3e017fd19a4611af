package stacktrace

import "jprof/internal/unwind/hotspot"

// stub steps over generated code that belongs to no method.
func (u *Unwinder) stub(at *frameState, s *site) (frameState, error) {
	b := s.blob
	if at.arrival == fromLeaf && b.Kind != hotspot.DeoptimiserBlob {
		u.decoded(s, true)
		return ended(u.guess(u.stubCallers(s, machineState{at.pc, at.sp, at.fpAt, 0})))
	}
	// A stub on the way into the VM adds nothing to the VM's own frames. A frozen stack may begin with one.
	if b.FrameSize == 0 || at.arrival == fromJava && at.chunkEnd == 0 {
		return frameState{}, errBroken
	}
	u.decoded(s, false)
	sp := at.usp + b.FrameSize
	if b.Kind == hotspot.DeoptimiserBlob && u.word(at.fpAt) == sp-8 {
		sp += 8 // on top of the new frames, it has had to align its own
	}
	next := u.callerAt(sp, fromAnchor)
	next.chunkEnd = at.chunkEnd
	if b.Kind == hotspot.DeoptimiserBlob && u.vm.InInterpreter(next.pc) {
		u.guessed = len(u.steps)
		// The interpreted frames that replace a compiled one are linked before they get their methods.
		for range min(u.sample.Rebuilding, MaxDepth) {
			u.steps[len(u.steps)-1].frame = u.table.Unresolved(errRebuilt.Error())
			next = u.interpretedCaller(u.word(next.fpAt))
		}
	}
	return next, nil
}
