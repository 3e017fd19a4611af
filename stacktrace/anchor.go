package stacktrace

import "jprof/internal/unwind/hotspot"

// A frame anchor is three words: the sp, pc and fp of the last Java frame before a call out of Java.
const anchorPC, anchorFP = 8, 16

// topAnchor is the address of the thread's own anchor, or 0 if it has none set.
func (t *Tracer) topAnchor() uint64 {
	if sp, _ := t.peek(anchorAt); sp == 0 {
		return 0
	}
	return anchorAt
}

// anchored is the frame that the anchor at addr describes.
func (t *Tracer) anchored(addr uint64) cursor {
	sp, pc := t.word(addr), t.word(addr+anchorPC)
	if pc == 0 { // the VM fills it in only when it walks the stack itself
		pc = t.word(sp - 8)
	}
	return cursor{pc: pc, sp: sp, usp: sp, fpAt: addr + anchorFP, arrival: fromAnchor}
}

// entry steps over the frame through which the VM calls Java.
func (t *Tracer) entry(at *cursor, s *site) (cursor, error) {
	const nearby = 1 << 16
	fp := t.word(at.fpAt)
	wrapper := t.slot(fp, hotspot.CallWrapperSlot)
	if fp < at.sp || wrapper-fp > nearby {
		return cursor{}, errBroken
	}
	return t.intoNative(s, fp+16, wrapper+t.vm.WrapperAnchor())
}

// upcall steps over the frame through which a foreign function calls Java.
func (t *Tracer) upcall(at *cursor, s *site) (cursor, error) {
	if at.arrival != fromJava {
		return t.stub(at, s)
	}
	return t.intoNative(s, t.word(at.fpAt)+16, at.usp+s.blob.SavedAt)
}

// intoNative continues with the native frames at sp, if there are Java frames beyond them. If not,
// they are only the thread's start-up, and the stack begins with its first Java method.
func (t *Tracer) intoNative(s *site, sp, anchor uint64) (cursor, error) {
	t.decoded(s, false)
	if t.word(anchor) == 0 {
		return cursor{}, errDone
	}
	next := t.callerAt(sp, fromLeaf)
	next.anchorAt = anchor
	return next, nil
}
