package stacktrace

import "jprof/internal/unwind/sample"

// thawed continues a virtual thread's stack where its thawed frames end: the older ones are in heap
// chunks, which the sample holds beyond the stack's base.
func (u *Unwinder) thawed(s *site) (frameState, error) {
	u.decoded(s, false)
	return u.chunk(u.sample.Base, s)
}

// chunk enters the chunk whose length is at addr. callee is the frame before it.
func (u *Unwinder) chunk(addr uint64, callee *site) (frameState, error) {
	u.virtual = true
	if _, ok := u.peek(addr); !ok {
		return frameState{}, errFrozen
	}
	switch length := u.word(addr); {
	case length == 0 && callee.method != nil && callee.method.StartsContinuation():
		return frameState{}, errDone
	case length == 0 || length == sample.FrozenLost:
		return frameState{}, errFrozen
	default:
		// A chunk begins with the frame pointer and the return address of its newest frame.
		next := u.callerAt(addr+8+16, fromJava)
		next.chunkEnd = addr + 8 + length
		return next, nil
	}
}

// frozenCaller is the frame at sp, or the next chunk's first if the callee is the oldest of its own.
func (u *Unwinder) frozenCaller(at *frameState, callee *site, sp uint64, oldest bool) (frameState, error) {
	if oldest {
		return u.chunk(at.chunkEnd, callee)
	}
	next := u.callerAt(sp, fromJava)
	next.chunkEnd = at.chunkEnd
	return next, nil
}
