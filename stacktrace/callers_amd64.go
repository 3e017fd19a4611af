package stacktrace

import (
	"bytes"
	"iter"
	"slices"

	"jprof/internal/unwind/hotspot"
)

// returningTo is the frame that a return to pc would continue with the stack pointer at sp.
func returningTo(pc, sp, fpAt uint64, how arrival) frameState {
	return frameState{pc: pc, sp: sp, usp: sp, fpAt: fpAt, arrival: how}
}

// through offers the caller whose return address is in slot, if that is an address of generated code.
func (u *Unwinder) through(yield func(frameState) bool, slot, fpAt uint64, how arrival) bool {
	pc, _ := u.peek(slot)
	return !u.vm.InCode(pc) || yield(u.classified(returningTo(pc, slot+8, fpAt, how)))
}

// classified settles the arrival at an interpreted caller: what a stub returns to is a whole frame.
func (u *Unwinder) classified(c frameState) frameState {
	if u.vm.InInterpreter(c.pc) && c.arrival == fromLeaf && !u.isUnbuilt(machineState{pc: c.pc, sp: c.sp, fpAt: c.fpAt}) {
		c.arrival = fromJava
	}
	return c
}

// compiledCallers lists where the caller of a compiled method may be, the likeliest first. Whole
// frames are aligned to 16 bytes, which tells a bare return address from one.
func (u *Unwinder) compiledCallers(s *site, at machineState) iter.Seq[frameState] {
	return func(yield func(frameState) bool) {
		const maxPushed = 16 * 8
		b, code := s.blob, u.code(at.pc, 8)
		grows, growing := spChange(code, subSP)
		onlyFP := code[0] == opPopFP || setsFP(code) || growing && grows+16 == b.FrameSize && at.pc-b.Entry < 128
		unsavedFP := bytes.HasPrefix(code, saveFPNear) || bytes.HasPrefix(code, saveFPFar)
		popped := popsAhead(code)
		slot := at.sp + b.FrameSize - 8
		switch {
		case at.sp%16 != 0 && !u.through(yield, at.sp, at.fpAt, fromJava),
			onlyFP && !u.through(yield, at.sp+8, at.sp, fromJava),
			unsavedFP && !u.through(yield, slot, at.fpAt, fromJava):
			return
		case b.FrameSize == 0: // a method-handle intrinsic pops its last argument from under the return address
			_ = u.through(yield, at.sp, at.fpAt, fromJava) && yield(returningTo(u.register(at, regRAX), at.sp, at.fpAt, fromJava))
			return
		}
		// The prologue is no spill, and that of an OSR method can be anywhere.
		body, below := max(b.Complete, b.Start), func(slot uint64) uint64 { return slot - 8 }
		if b.Kind == hotspot.CompiledBlob && at.pc >= b.Stubs {
			body = at.pc // C1's exception handler ends in a halt that saves registers
		} else if b.OSR && at.pc >= b.Entry {
			body = b.Entry + 32
		}
		spilled := uint64(s.spilled)
		if !s.spillKnown {
			spilled = u.spilled(body, at.pc)
			s.spilled, s.spillKnown = uint16(spilled), spilled < 1<<16 && !u.unreadable
		}
		spilled += popped
		if top, _ := u.peek(at.sp); top%16 == 0 && slices.Contains([]uint64{8, 24, 40}, top-at.sp) {
			spilled = top - at.sp // String.indexOf has pushed the frame's stack pointer, over up to two copies
		}
		for _, from := range [...]uint64{slot + spilled, slot} {
			from += (from + 8) % 16
			if !u.nearest(yield, from, from+maxPushed, 16, below) {
				return
			}
		}
		if fp, _ := u.peek(at.fpAt); b.Kind == hotspot.WrapperBlob {
			u.through(yield, fp+8, fp, fromJava)
		}
	}
}

// spilled finds how far the code from start to pc has left the stack pointer lowered, as a collector's
// barrier does to save registers around a call.
func (u *Unwinder) spilled(start, pc uint64) (lowered uint64) {
	const reach, behind = 512, 6
	if start = max(start, pc-reach); start >= pc {
		return 0
	}
	code := u.code(start-behind, pc-start+behind)
	for i := behind; i < len(code)-2; i++ {
		if op := code[i+2]; op != subSP && op != addSP {
			continue
		}
		if n, ok := spChange(code[i:], subSP); ok && !callsConversion(code[i:]) && !copiesString(code[:i]) {
			lowered += n
		} else if n, ok := spChange(code[i:], addSP); ok {
			lowered -= min(n, lowered)
		}
	}
	return lowered
}

// nearest offers the first return address in the slots from one to another. It offers no second: if
// the first one's method has been replaced, that would be its caller's.
func (u *Unwinder) nearest(yield func(frameState) bool, from, to, stride uint64, fpAt func(slot uint64) uint64) bool {
	for slot := from; slot <= to; slot += stride {
		if pc, _ := u.peek(slot); u.vm.InCode(pc) {
			return u.through(yield, slot, fpAt(slot), fromJava)
		}
	}
	return true
}

// stubCallers lists where the caller of a stub or an adapter may be, the likeliest first.
func (u *Unwinder) stubCallers(s *site, at machineState) iter.Seq[frameState] {
	return func(yield func(frameState) bool) {
		const maxScan = 48 * 8
		if s.blob.IsAdapter() {
			// What else an adapter has on the stack is mostly unwritten, so a search would find old addresses.
			// Around a call, even its top word is.
			from := at.sp + u.spilled(s.code, at.pc)
			_ = (at.registersAt == 0 || u.adapterCallers(yield, at)) && u.patchedCallers(yield, at) &&
				u.nearest(yield, from, from+8*8, 8, func(uint64) uint64 { return at.fpAt })
			return
		}
		if s.blob.HandlesPolls() && u.code(s.code, 1)[0] == opPushRBX {
			yield(u.poller(s, at))
			return
		}
		// The barrier at a method's entry pushes a word before it builds its frame.
		head, padded := bytes.CutPrefix(u.code(s.code, 16), pushMinusOne)
		linksFP := head[0] == opPushFP && setsFP(head[1:])
		code := u.code(at.pc-1, 8)
		bare := at.pc == s.code || code[1] == opReturn || code[0] == opLeave || code[0] == opPopFP ||
			!linksFP && s.blob.FrameSize == 0 && at.sp%16 != 0
		thrown := code[0] == opPopRDX
		onlyFP := setsFP(code[1:]) || code[1] == opPopFP
		fp, _ := u.peek(at.fpAt)
		sized := at.sp + at.sp%16 + s.blob.FrameSize - 8
		switch {
		case thrown && !u.thrownCallers(yield, at),
			bare && !u.stubReturn(yield, at.sp, at.fpAt),
			onlyFP && !u.through(yield, at.sp+8, at.sp, fromLeaf),
			padded && fp >= at.sp && !u.through(yield, fp+16, fp, fromLeaf),
			linksFP && fp >= at.sp && !u.stubReturn(yield, fp+8, fp),
			s.blob.FrameSize != 0 && !u.through(yield, sized, sized-8, fromLeaf):
			return
		}
		for slot := at.sp; slot <= at.sp+maxScan; slot += 8 {
			if slot == fp+8 && !u.through(yield, slot, fp, fromLeaf) ||
				!u.through(yield, slot, at.fpAt, fromLeaf) || slot > at.sp && !u.through(yield, slot, slot-8, fromLeaf) {
				return
			}
			// A stub that dispatches an exception has the return address in a register.
			if slot == at.sp && !u.thrownCallers(yield, at) {
				return
			}
		}
	}
}

// poller is the frame that a trap has sent to the stub s, with no return address. The stub begins with
// "push rbx; push rbp; mov rbp, rsp", and only later writes that address over the first word.
func (u *Unwinder) poller(s *site, at machineState) frameState {
	switch pushed := at.pc - s.code; {
	case pushed <= 2:
		return returningTo(u.sample.Poll, at.sp+8*pushed, at.fpAt, fromJava)
	case u.code(at.pc, 1)[0] == opReturn:
		return returningTo(u.sample.Poll, at.sp+8, at.fpAt, fromJava)
	}
	fp, _ := u.peek(at.fpAt)
	return returningTo(u.sample.Poll, fp+16, fp, fromJava)
}

// stubReturn is through for a slot that is known to hold the return address. That may lead to the
// VM's own code, which calls some stubs.
func (u *Unwinder) stubReturn(yield func(frameState) bool, slot, fpAt uint64) bool {
	if pc, _ := u.peek(slot); !u.vm.InCode(pc) && u.followsCall(pc) {
		return yield(returningTo(pc, slot+8, fpAt, fromLeaf))
	}
	return u.through(yield, slot, fpAt, fromLeaf)
}

// thrownCallers offers the frame that an exception is being passed to.
func (u *Unwinder) thrownCallers(yield func(frameState) bool, at machineState) bool {
	pc := u.register(at, regRDX)
	return !u.vm.InCode(pc) || yield(returningTo(pc, at.sp, at.fpAt, fromJava))
}

// adapterCallers serves the code between two methods, which moves the return address through rax
// and has the caller's own stack pointer in a register.
func (u *Unwinder) adapterCallers(yield func(frameState) bool, at machineState) bool {
	const maxExtension = 1 << 20
	top, _ := u.peek(at.sp)
	for _, c := range [...]frameState{
		returningTo(top, at.sp+8, at.fpAt, fromJava),
		returningTo(u.register(at, regRAX), at.sp, at.fpAt, fromJava),
	} {
		extended := c
		extended.usp = u.register(at, regSenderSP)
		if u.vm.InCode(c.pc) && (extended.usp-c.sp < maxExtension && !yield(extended) || !yield(c)) {
			return false
		}
	}
	return true
}

// patchedCallers serves an adapter that has saved the processor's whole state, to have the VM patch
// its caller. One of the saved registers holds the stack pointer from before, which is just above it.
func (u *Unwinder) patchedCallers(yield func(frameState) bool, at machineState) bool {
	const vectors, registers = 4096, 20 * 8
	for slot := at.sp + 512; slot < at.sp+vectors; slot += 8 {
		if saved, _ := u.peek(slot); saved-slot < registers && u.savesReturn(slot, saved) {
			// The frame pointer is callee-saved, so the unwinding of the VM's frames has restored it.
			return u.through(yield, saved, at.fpAt, fromJava)
		}
	}
	return true
}

// savesReturn reports whether the return address at sp is also among the words from slot up to it.
func (u *Unwinder) savesReturn(slot, sp uint64) bool {
	pc, _ := u.peek(sp)
	for ; u.vm.InCode(pc) && slot < sp; slot += 8 {
		if saved, _ := u.peek(slot); saved == pc {
			return true
		}
	}
	return false
}

// frameStart gives the address at which a method entry has set its frame pointer. An entry that runs
// an intrinsic never does.
func (u *Unwinder) frameStart(c hotspot.Codelet) uint64 {
	if i := bytes.Index(u.code(c.Start, c.End-c.Start), enterMethod); i >= 0 {
		return c.Start + uint64(i+len(enterMethod))
	}
	return c.End
}

// isUnbuilt reports whether the interpreter is entering a method whose frame is not whole yet.
func (u *Unwinder) isUnbuilt(at machineState) bool {
	c := u.vm.Codelet(at.pc)
	if !c.MethodEntry {
		return false
	}
	fp, _ := u.peek(at.fpAt)
	return at.sp <= fp && fp+uint64(u.vm.BCPSlot()) < at.sp || at.pc < u.frameStart(c)
}

// framelessCallers serves the interpreter between two frames. It gives nil where a whole frame is on
// top, and otherwise also the method that is being entered, if any.
func (u *Unwinder) framelessCallers(at machineState) (callers iter.Seq[frameState], method uint64) {
	if !u.isUnbuilt(at) {
		return u.exitCallers(at), 0
	}
	codelet := u.vm.Codelet(at.pc)
	start := u.frameStart(codelet)
	return func(yield func(frameState) bool) {
		fp, _ := u.peek(at.fpAt)
		c := frameState{usp: u.register(at, regSenderSP), arrival: fromJava}
		switch {
		case at.pc >= start:
			c.sp, c.fpAt = fp+16, fp
			if at.sp < fp {
				c.usp, _ = u.peek(fp - 8)
			}
		case at.pc == start-uint64(len(setFP)):
			c.sp, c.fpAt = at.sp+16, at.sp
		default:
			// An intrinsic, which builds no frame, may have saved registers for a call.
			if u.adapterCallers(yield, at) && start == codelet.End {
				u.nearest(yield, at.sp, at.sp+96*8, 8, func(uint64) uint64 { return at.fpAt })
			}
			return
		}
		c.pc, _ = u.peek(c.sp - 8)
		yield(c)
	}, u.register(at, regMethod)
}

// exitCallers serves the code from "leave; pop RETURN; mov rsp, SENDER" to the jump that ends it.
func (u *Unwinder) exitCallers(at machineState) iter.Seq[frameState] {
	const reach = 128
	start := max(u.vm.Codelet(at.pc).Start, at.pc-reach)
	code := u.code(start, at.pc-start+16)
	for i := range slices.Backward(code[:at.pc-start]) {
		exit, ok := decodeExit(code[i:])
		if !ok {
			continue
		}
		done := at.pc - start - uint64(i)
		top, _ := u.peek(at.sp)
		second, _ := u.peek(at.sp + 8)
		inRegister := returningTo(u.register(at, exit.address), at.sp, at.fpAt, fromJava)
		candidates := []frameState{inRegister}
		switch {
		case done < exit.popped:
			candidates[0] = returningTo(top, at.sp+8, at.fpAt, fromJava)
			fallthrough
		case done < exit.length:
			candidates[0].usp = u.register(at, exit.sender)
		default:
			// On the way to an exception handler, the exception and the address are pushed around a call.
			candidates = append(candidates,
				returningTo(top, at.sp+16, at.fpAt, fromJava), returningTo(second, at.sp+24, at.fpAt, fromJava),
				returningTo(inRegister.pc, at.sp+8, at.fpAt, fromJava), returningTo(top, at.sp+8, at.fpAt, fromJava))
		}
		return slices.Values(slices.DeleteFunc(candidates, func(c frameState) bool { return !u.vm.InCode(c.pc) }))
	}
	return nil
}

// exit describes "leave; pop address; mov rsp, sender".
type exit struct {
	address, sender uint64 // registers
	popped, length  uint64 // the offsets at which the pop and the move have run
}

func decodeExit(code []byte) (e exit, ok bool) {
	if len(code) == 0 || code[0] != opLeave {
		return e, false
	}
	pop, high := code[1:], byte(0)
	if bytes.HasPrefix(pop, setThreadByte) { // JDK 25 tells JFR that the frame is gone
		pop = pop[min(len(setThreadByte)+5, len(pop)):]
	}
	if len(pop) < 5 {
		return e, false
	}
	if pop[0] == 0x41 {
		pop, high = pop[1:], 8
	}
	move := pop[1:]
	if pop[0]&^7 != 0x58 || move[0]&^1 != 0x48 || move[1] != 0x8b || move[2]&^7 != 0xe0 {
		return e, false
	}
	e.address, e.sender = contextIndex[high|pop[0]&7], contextIndex[move[0]&1<<3|move[2]&7]
	e.popped = uint64(len(code) - len(move))
	e.length = e.popped + 3
	return e, true
}
