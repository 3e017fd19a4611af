package stacktrace

import "jprof/internal/unwind/hotspot"

// interpreted steps over a frame of the interpreter that has called something.
func (u *Unwinder) interpreted(at *frameState) (frameState, error) {
	if at.arrival == fromLeaf {
		// The interpreter also calls C between two frames.
		u.steps = u.steps[:len(u.steps)-1]
		return ended(u.inInterpreter(machineState{at.pc, at.sp, at.fpAt, 0}))
	}
	fp := u.word(at.fpAt)
	if at.chunkEnd != 0 {
		fp = at.fpAt + 8*fp // on the heap, pointers into the stack are relative
	}
	s, err := u.activation(at.sp, fp, 0)
	if err != nil {
		return frameState{}, err
	}
	u.decoded(s, true)
	if at.chunkEnd == 0 {
		return u.interpretedCaller(fp), nil
	}
	oldest := fp+8*u.slot(fp, hotspot.LocalsSlot)+8 >= at.chunkEnd
	next, err := u.frozenCaller(at, s, fp+16, oldest)
	if !oldest {
		next.usp = fp + 8*u.slot(fp, hotspot.SenderSPSlot)
	}
	return next, err
}

func (u *Unwinder) interpretedCaller(fp uint64) frameState {
	next := u.callerAt(fp+16, fromJava)
	next.usp = u.slot(fp, hotspot.SenderSPSlot)
	return next
}

// activation decodes the method and bytecode of the interpreted frame at fp. In a running frame the
// bytecode pointer is in a register, and the frame's slot is as old as the last call.
func (u *Unwinder) activation(sp, fp, liveBCP uint64) (*site, error) {
	if fp+uint64(u.vm.BCPSlot()) < sp {
		return nil, errBroken
	}
	addr, bcp := u.slot(fp, hotspot.MethodSlot), u.slot(fp, u.vm.BCPSlot())
	if u.fault != nil {
		return nil, u.fault
	}
	if s := u.bytecodeSite(addr, bcp); s != nil && liveBCP == 0 {
		return s, nil
	}
	m, err := u.vm.Method(addr)
	if err != nil {
		u.lostMethod = u.lostMethod || u.isBuilt(fp)
		return nil, err
	}
	if m.Native {
		return u.methodSite(m, 0), nil
	}
	// During a collection, JDK 8 keeps an index in place of the pointer.
	for _, pointer := range [...]uint64{liveBCP, bcp, m.BCP(0) + bcp} {
		if bci, ok := m.BCI(pointer); ok {
			return u.methodSite(m, bci), nil
		}
	}
	return nil, hotspot.ErrNoMethod
}

// isBuilt reports whether the words at fp have the shape of an interpreted frame: its caller's stack
// pointer is just above it, and it returns to generated code.
func (u *Unwinder) isBuilt(fp uint64) bool {
	const mostLocals = 1 << 19
	sender, _ := u.peek(fp - -hotspot.SenderSPSlot)
	pc, _ := u.peek(fp + 8)
	return sender-fp-16 < mostLocals && u.vm.InCode(pc)
}

func (u *Unwinder) bytecodeSite(method, bcp uint64) *site {
	if s := u.sites.Get(bcp); s != nil && s.kind == interpretedSite && s.method.Addr == method && u.current(s) {
		return s
	}
	return nil
}

func (u *Unwinder) methodSite(m *hotspot.Method, bci int) *site {
	s := u.bytecodeSite(m.Addr, m.BCP(bci))
	if s == nil {
		s = &site{round: u.round, kind: interpretedSite}
		u.decodeScopes(s, hotspot.Scope{Method: m, BCI: bci})
		u.sites.Put(m.BCP(bci), s)
	}
	return s
}
