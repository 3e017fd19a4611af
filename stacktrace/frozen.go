package stacktrace

import "jprof/internal/unwind/sample"

// thawed continues a virtual thread's stack where its thawed frames end: the older ones are in heap
// chunks, which the sample holds beyond the stack's base.
func (t *Tracer) thawed(s *site) (cursor, error) {
	t.decoded(s, false)
	return t.chunk(t.sample.Base, s)
}

// chunk enters the chunk whose length is at addr. callee is the frame before it.
func (t *Tracer) chunk(addr uint64, callee *site) (cursor, error) {
	t.virtual = true
	if _, ok := t.peek(addr); !ok {
		return cursor{}, errFrozen
	}
	switch length := t.word(addr); {
	case length == 0 && callee.method != nil && callee.method.StartsContinuation():
		return cursor{}, errDone
	case length == 0 || length == sample.FrozenLost:
		return cursor{}, errFrozen
	default:
		// A chunk begins with the frame pointer and the return address of its newest frame.
		next := t.callerAt(addr+8+16, fromJava)
		next.chunkEnd = addr + 8 + length
		return next, nil
	}
}

// frozenCaller is the frame at sp, or the next chunk's first if the callee is the oldest of its own.
func (t *Tracer) frozenCaller(at *cursor, callee *site, sp uint64, oldest bool) (cursor, error) {
	if oldest {
		return t.chunk(at.chunkEnd, callee)
	}
	next := t.callerAt(sp, fromJava)
	next.chunkEnd = at.chunkEnd
	return next, nil
}
