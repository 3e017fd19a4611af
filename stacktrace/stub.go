package stacktrace

import "jprof/internal/unwind/hotspot"

// stub steps over generated code that belongs to no method.
func (t *Tracer) stub(at *cursor, s *site) (cursor, error) {
	b := s.blob
	if at.arrival == fromLeaf && b.Kind != hotspot.DeoptimiserBlob {
		t.decoded(s, true)
		return ended(t.guess(t.stubCallers(s, spot{at.pc, at.sp, at.fpAt, 0})))
	}
	// A stub on the way into the VM adds nothing to the VM's own frames. A frozen stack may begin with one.
	if b.FrameSize == 0 || at.arrival == fromJava && at.chunkEnd == 0 {
		return cursor{}, errBroken
	}
	t.decoded(s, false)
	sp := at.usp + b.FrameSize
	if b.Kind == hotspot.DeoptimiserBlob && t.word(at.fpAt) == sp-8 {
		sp += 8 // on top of the new frames, it has had to align its own
	}
	next := t.callerAt(sp, fromAnchor)
	next.chunkEnd = at.chunkEnd
	if b.Kind == hotspot.DeoptimiserBlob && t.vm.InInterpreter(next.pc) {
		t.guessed = len(t.steps)
		// The interpreted frames that replace a compiled one are linked before they get their methods.
		for range min(t.sample.Rebuilding, MaxDepth) {
			t.steps[len(t.steps)-1].frame = t.table.Unresolved(errRebuilt.Error())
			next = t.interpretedCaller(t.word(next.fpAt))
		}
	}
	return next, nil
}
