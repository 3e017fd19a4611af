package stacktrace

import "jprof/internal/unwind/hotspot"

func (t *Tracer) decodeCompiled(s *site, pc uint64) error {
	scopes, exact, err := t.vm.Scopes(t.scopes[:0], s.blob, pc)
	if err != nil {
		t.lostMethod = true
		return err
	}
	t.scopes, s.kind, s.since = scopes, compiledSite, s.blob.Since
	s.exact = exact || s.blob.Kind == hotspot.WrapperBlob
	t.decodeScopes(s, scopes...)
	return nil
}

// compiled steps over a frame of C1, C2 or a native method's wrapper. An OSR frame needs nothing
// more, since it takes the place of the interpreted one.
func (t *Tracer) compiled(at *cursor, s *site) (cursor, error) {
	b, deoptimised := s.blob, s.blob.IsDeoptHandler(at.pc)
	if deoptimised {
		original, err := t.siteAt(t.word(at.usp+b.SavedAt), true)
		if err != nil || original.blob != b {
			return cursor{}, errBroken
		}
		s = original
	}
	switch {
	case b.FrameSize == 0, !s.exact && (at.arrival == fromJava || !s.afterCall):
		return cursor{}, errBroken
	case b.Kind == hotspot.WrapperBlob && s.method.MountsContinuation():
		t.virtual = true
		t.decoded(s, at.arrival != fromJava)
		return cursor{}, errDone
	}
	t.decoded(s, true)
	if at.arrival == fromLeaf && b.Kind == hotspot.CompiledBlob && !deoptimised {
		// Around a leaf call, the code may have put more on the stack.
		return ended(t.guess(t.compiledCallers(s, spot{at.pc, at.usp, at.fpAt, 0})))
	}
	sp := at.usp + b.FrameSize
	if at.chunkEnd != 0 {
		return t.frozenCaller(at, s, sp, sp+16 >= at.chunkEnd)
	}
	return t.callerAt(sp, fromJava), nil
}
