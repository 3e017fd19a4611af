package stacktrace

import "jprof/internal/unwind/hotspot"

func (u *Unwinder) decodeCompiled(s *site, pc uint64) error {
	scopes, exact, err := u.vm.Scopes(u.scopes[:0], s.blob, pc)
	if err != nil {
		u.lostMethod = true
		return err
	}
	u.scopes, s.kind, s.since = scopes, compiledSite, s.blob.Since
	s.exact = exact || s.blob.Kind == hotspot.WrapperBlob
	s.afterCall = !s.exact && u.followsCall(pc)
	if u.unreadable {
		return hotspot.ErrNoCode
	}
	u.decodeScopes(s, scopes...)
	return nil
}

// compiled steps over a frame of C1, C2 or a native method's wrapper. An OSR frame needs nothing
// more, since it takes the place of the interpreted one.
func (u *Unwinder) compiled(at *frameState, s *site) (frameState, error) {
	b, deoptimised := s.blob, s.blob.IsDeoptHandler(at.pc)
	if deoptimised {
		original, err := u.siteAt(u.word(at.usp+b.SavedAt), true)
		if err != nil || original.blob != b {
			return frameState{}, errBroken
		}
		s = original
	}
	switch {
	case b.FrameSize == 0, !s.exact && (at.arrival == fromJava || !s.afterCall):
		return frameState{}, errBroken
	case b.Kind == hotspot.WrapperBlob && s.method.MountsContinuation():
		u.virtual = true
		u.decoded(s, at.arrival != fromJava)
		return frameState{}, errDone
	}
	u.decoded(s, true)
	if at.arrival == fromLeaf && b.Kind == hotspot.CompiledBlob && !deoptimised {
		// Around a leaf call, the code may have put more on the stack.
		return ended(u.guess(u.compiledCallers(s, machineState{at.pc, at.usp, at.fpAt, 0})))
	}
	sp := at.usp + b.FrameSize
	if at.chunkEnd != 0 {
		return u.frozenCaller(at, s, sp, sp+16 >= at.chunkEnd)
	}
	return u.callerAt(sp, fromJava), nil
}
