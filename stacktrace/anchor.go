package stacktrace

import "jprof/internal/unwind/hotspot"

// A frame anchor is three words: the sp, pc and fp of the last Java frame before a call out of Java.
const anchorPC, anchorFP = 8, 16

// topAnchor is the address of the thread's own anchor, or 0 if it has none set.
func (u *Unwinder) topAnchor() uint64 {
	if sp, _ := u.peek(anchorAt); sp == 0 {
		return 0
	}
	return anchorAt
}

// anchored is the frame that the anchor at addr describes.
func (u *Unwinder) anchored(addr uint64) frameState {
	sp, pc := u.word(addr), u.word(addr+anchorPC)
	if pc == 0 { // the VM fills it in only when it walks the stack itself
		pc = u.word(sp - 8)
	}
	return frameState{pc: pc, sp: sp, usp: sp, fpAt: addr + anchorFP, arrival: fromAnchor}
}

// entry steps over the frame through which the VM calls Java.
func (u *Unwinder) entry(at *frameState, s *site) (frameState, error) {
	const nearby = 1 << 16
	fp := u.word(at.fpAt)
	wrapper := u.slot(fp, hotspot.CallWrapperSlot)
	if fp < at.sp || wrapper-fp > nearby {
		return frameState{}, errBroken
	}
	return u.intoNative(s, fp+16, wrapper+u.vm.WrapperAnchor())
}

// upcall steps over the frame through which a foreign function calls Java.
func (u *Unwinder) upcall(at *frameState, s *site) (frameState, error) {
	if at.arrival != fromJava {
		return u.stub(at, s)
	}
	return u.intoNative(s, u.word(at.fpAt)+16, at.usp+s.blob.SavedAt)
}

// intoNative continues with the native frames at sp, if there are Java frames beyond them. If not,
// they are only the thread's start-up, and the stack begins with its first Java method.
func (u *Unwinder) intoNative(s *site, sp, anchor uint64) (frameState, error) {
	u.decoded(s, false)
	if u.word(anchor) == 0 {
		return frameState{}, errDone
	}
	next := u.callerAt(sp, fromLeaf)
	next.anchorAt = anchor
	return next, nil
}
