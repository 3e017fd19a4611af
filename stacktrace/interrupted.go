package stacktrace

import (
	"errors"
	"iter"

	"jprof/internal/unwind/hotspot"
)

// machineState is the registers at an instruction of generated code, where the frame may be half built.
type machineState struct {
	pc, sp, fpAt uint64
	registersAt  uint64 // 0 after a call, which leaves the other registers unknown
}

func (u *Unwinder) register(at machineState, index uint64) uint64 {
	if at.registersAt == 0 {
		return 0
	}
	value, _ := u.peek(at.registersAt + 8*index)
	return value
}

// addGuessed adds a step that no later walk reuses. It shows s, unless that is nil.
func (u *Unwinder) addGuessed(s *site) {
	u.steps = append(u.steps, step{reads: len(u.reads)})
	u.guessed = len(u.steps)
	if s != nil {
		u.decoded(s, true)
	}
}

// interrupted walks from an instruction that a signal stopped, with the registers saved at registers.
func (u *Unwinder) interrupted(registers, anchor uint64) error {
	at := machineState{u.word(registers + 8*regPC), u.word(registers + 8*regSP), registers + 8*regFP, registers}
	u.guessed = len(u.steps)
	if !u.vm.InCode(at.pc) {
		u.leafCode = registers == registersAt
		// A walk takes a native pc for a return address, and looks one byte back.
		return u.follow(frameState{pc: at.pc + 1, sp: at.sp, usp: at.sp, fpAt: at.fpAt, anchorAt: anchor, arrival: fromLeaf})
	}
	viaAnchor := func(yield func(frameState) bool) {
		if anchor != 0 {
			yield(u.anchored(anchor))
		}
	}
	// Java code sets the anchor just before it calls, when the return address that it implies is missing.
	if !u.sample.InJava && u.guess(viaAnchor) == nil {
		return nil
	}
	mark := len(u.steps)
	err := u.inGenerated(at)
	if err == nil || errors.Is(err, errTruncated) || anchor == 0 {
		return err
	}
	u.steps, u.fault = u.steps[:mark], nil
	return u.guess(viaAnchor)
}

func (u *Unwinder) inGenerated(at machineState) error {
	if u.vm.InInterpreter(at.pc) {
		return u.inInterpreter(at)
	}
	s, err := u.siteAt(at.pc, false)
	if err != nil {
		return err
	}
	if s.kind != compiledSite {
		u.addGuessed(s)
		if s.kind == thawSite {
			return u.guess(func(yield func(frameState) bool) { yield(frameState{pc: at.pc, sp: at.sp, usp: at.sp}) })
		}
		// Some unknown number of the new frames is on the stack, with old words where their methods will be.
		if s.blob.Kind == hotspot.DeoptimiserBlob && u.sample.Rebuilding > 0 {
			return errRebuilt
		}
		return u.guess(u.stubCallers(s, at))
	}
	if at.registersAt == registersAt && !u.sameCode(at.pc, u.sample.Code) {
		return hotspot.ErrNoCode
	}
	if s.blob.Kind == hotspot.CompiledBlob && at.pc >= s.blob.Stubs && at.sp%16 != 0 {
		// The method has called a stub of its own, and the return address stands for it.
		return u.guess(u.compiledCallers(s, at))
	}
	u.addGuessed(s)
	if s.method.MountsContinuation() {
		u.virtual = true
		return nil
	}
	return u.guess(u.compiledCallers(s, at))
}

// inInterpreter walks from the interpreter, which may be building a frame or have just left one.
func (u *Unwinder) inInterpreter(at machineState) error {
	mark := len(u.steps)
	if callers, method := u.framelessCallers(at); callers != nil {
		if m, err := u.vm.Method(method); err == nil {
			u.addGuessed(u.methodSite(m, 0))
		}
		// The code at the pc can be misread as an exit, but not as an entry.
		if err := u.guess(callers); err == nil || errors.Is(err, errTruncated) || u.isUnbuilt(at) {
			return err
		}
		u.steps = u.steps[:mark]
	}
	fp := u.word(at.fpAt)
	s, err := u.activation(at.sp, fp, u.register(at, regBCP))
	if err != nil {
		return err
	}
	u.addGuessed(s)
	return u.follow(u.interpretedCaller(fp))
}

// guessing is the state of a guess: what to restore after a wrong caller, and the outcome so far.
type guessing struct {
	steps, reads, shared int
	stale                bool
	result               error
}

// guess continues with the first of callers from which a walk reaches the root. Frames validate one
// another closely, so a wrong caller rarely gets far. One that does is taken to be right, and the
// stack to be broken: a later candidate would only jump over the break.
func (u *Unwinder) guess(callers iter.Seq[frameState]) error {
	outer := u.guessing
	u.guessing, u.fault = guessing{len(u.steps), len(u.reads), u.shared, u.stale, errBroken}, nil
	callers(u.yield)
	result := u.guessing.result
	u.guessing = outer
	return result
}

// tryCaller walks from one caller of a guess, and reports whether the next is to be tried.
func (u *Unwinder) tryCaller(caller frameState) bool {
	const convincing, maxAttempts = 4, 1024
	g := &u.guessing
	u.attempts++
	if u.attempts > maxAttempts {
		return false
	}
	if u.unreadable {
		g.result = hotspot.ErrNoCode
		return false
	}
	u.guessed = g.steps
	failure := u.follow(caller)
	far := len(u.steps)-g.steps > convincing
	if failure == nil || far && (errors.Is(failure, errTruncated) || errors.Is(failure, errFrozen)) {
		g.result = failure
		return false
	}
	u.steps, u.reads, u.shared, u.stale = u.steps[:g.steps], u.reads[:g.reads], g.shared, g.stale
	u.guessed, u.fault, u.virtual = g.steps, nil, false
	// After a collection or a sweep, the right caller may fail because another method has taken its place.
	replaced := u.vm.InCode(caller.pc) && u.mayHaveFreedCode()
	if far || replaced || u.lostMethod || errors.Is(failure, errFrozen) || errors.Is(failure, hotspot.ErrNoCode) {
		g.result = failure
		return false
	}
	return true
}

func (u *Unwinder) mayHaveFreedCode() bool {
	now := u.vm.Now()
	return now.Collections > u.sample.Epoch.Collections || u.sample.Epoch.MayReuseCode(now)
}
