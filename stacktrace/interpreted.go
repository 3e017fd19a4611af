package stacktrace

import "jprof/internal/unwind/hotspot"

// interpreted steps over a frame of the interpreter that has called something.
func (t *Tracer) interpreted(at *cursor) (cursor, error) {
	if at.arrival == fromLeaf {
		// The interpreter also calls C between two frames.
		t.steps = t.steps[:len(t.steps)-1]
		return ended(t.inInterpreter(spot{at.pc, at.sp, at.fpAt, 0}))
	}
	fp := t.word(at.fpAt)
	if at.chunkEnd != 0 {
		fp = at.fpAt + 8*fp // on the heap, pointers into the stack are relative
	}
	s, err := t.activation(at.sp, fp, 0)
	if err != nil {
		return cursor{}, err
	}
	t.decoded(s, true)
	if at.chunkEnd == 0 {
		return t.interpretedCaller(fp), nil
	}
	oldest := fp+8*t.slot(fp, hotspot.LocalsSlot)+8 >= at.chunkEnd
	next, err := t.frozenCaller(at, s, fp+16, oldest)
	if !oldest {
		next.usp = fp + 8*t.slot(fp, hotspot.SenderSPSlot)
	}
	return next, err
}

func (t *Tracer) interpretedCaller(fp uint64) cursor {
	next := t.callerAt(fp+16, fromJava)
	next.usp = t.slot(fp, hotspot.SenderSPSlot)
	return next
}

// activation decodes the method and bytecode of the interpreted frame at fp. In a running frame the
// bytecode pointer is in a register, and the frame's slot is as old as the last call.
func (t *Tracer) activation(sp, fp, liveBCP uint64) (*site, error) {
	if fp+uint64(t.vm.BCPSlot()) < sp {
		return nil, errBroken
	}
	addr, bcp := t.slot(fp, hotspot.MethodSlot), t.slot(fp, t.vm.BCPSlot())
	if t.fault != nil {
		return nil, t.fault
	}
	if s := t.bytecodeSite(addr, bcp); s != nil && liveBCP == 0 {
		return s, nil
	}
	m, err := t.vm.Method(addr)
	if err != nil {
		t.lostMethod = t.lostMethod || t.isBuilt(fp)
		return nil, err
	}
	if m.Native {
		return t.methodSite(m, 0), nil
	}
	// During a collection, JDK 8 keeps an index in place of the pointer.
	for _, pointer := range [...]uint64{liveBCP, bcp, m.BCP(0) + bcp} {
		if bci, ok := m.BCI(pointer); ok {
			return t.methodSite(m, bci), nil
		}
	}
	return nil, hotspot.ErrNoMethod
}

// isBuilt reports whether the words at fp have the shape of an interpreted frame: its caller's stack
// pointer is just above it, and it returns to generated code.
func (t *Tracer) isBuilt(fp uint64) bool {
	const mostLocals = 1 << 19
	sender, _ := t.peek(fp - -hotspot.SenderSPSlot)
	pc, _ := t.peek(fp + 8)
	return sender-fp-16 < mostLocals && t.vm.InCode(pc)
}

func (t *Tracer) bytecodeSite(method, bcp uint64) *site {
	if s := t.sites.Get(bcp); s != nil && s.kind == interpretedSite && s.method.Addr == method && t.current(s) {
		return s
	}
	return nil
}

func (t *Tracer) methodSite(m *hotspot.Method, bci int) *site {
	s := t.bytecodeSite(m.Addr, m.BCP(bci))
	if s == nil {
		s = &site{round: t.round, kind: interpretedSite}
		t.decodeScopes(s, hotspot.Scope{Method: m, BCI: bci})
		t.sites.Put(m.BCP(bci), s)
	}
	return s
}
