package stacktrace

import (
	"errors"
	"iter"

	"jprof/internal/unwind/hotspot"
)

// spot is a place in generated code at which the frame may be in any state.
type spot struct {
	pc, sp, fpAt uint64
	registersAt  uint64 // 0 after a call, which leaves the other registers unknown
}

func (t *Tracer) register(at spot, index uint64) uint64 {
	if at.registersAt == 0 {
		return 0
	}
	value, _ := t.peek(at.registersAt + 8*index)
	return value
}

// lead adds a step that no later trace reuses. It shows s, unless that is nil.
func (t *Tracer) lead(s *site) {
	t.steps = append(t.steps, step{reads: len(t.reads)})
	t.guessed = len(t.steps)
	if s != nil {
		t.decoded(s, true)
	}
}

// interrupted walks from an instruction that a signal stopped, with the registers saved at registers.
func (t *Tracer) interrupted(registers, anchor uint64) error {
	at := spot{t.word(registers + 8*regPC), t.word(registers + 8*regSP), registers + 8*regFP, registers}
	t.guessed = len(t.steps)
	if !t.vm.InCode(at.pc) {
		t.leafCode = registers == registersAt
		// A walk takes a native pc for a return address, and looks one byte back.
		return t.follow(cursor{pc: at.pc + 1, sp: at.sp, usp: at.sp, fpAt: at.fpAt, anchorAt: anchor, arrival: fromLeaf})
	}
	viaAnchor := func(yield func(cursor) bool) {
		if anchor != 0 {
			yield(t.anchored(anchor))
		}
	}
	// Java code sets the anchor just before it calls, when the return address that it implies is missing.
	if !t.sample.InJava && t.guess(viaAnchor) == nil {
		return nil
	}
	mark := len(t.steps)
	err := t.inGenerated(at)
	if err == nil || errors.Is(err, errTruncated) || anchor == 0 {
		return err
	}
	t.steps, t.fault = t.steps[:mark], nil
	return t.guess(viaAnchor)
}

func (t *Tracer) inGenerated(at spot) error {
	if t.vm.InInterpreter(at.pc) {
		return t.inInterpreter(at)
	}
	s, err := t.siteAt(at.pc, false)
	if err != nil {
		return err
	}
	if s.kind != compiledSite {
		t.lead(s)
		if s.kind == thawSite {
			return t.guess(func(yield func(cursor) bool) { yield(cursor{pc: at.pc, sp: at.sp, usp: at.sp}) })
		}
		// Some unknown number of the new frames is on the stack, with old words where their methods will be.
		if s.blob.Kind == hotspot.DeoptimiserBlob && t.sample.Rebuilding > 0 {
			return errRebuilt
		}
		return t.guess(t.stubCallers(s, at))
	}
	if at.registersAt == registersAt && !t.sameCode(at.pc, t.sample.Code) {
		return hotspot.ErrNoCode
	}
	if s.blob.Kind == hotspot.CompiledBlob && at.pc >= s.blob.Stubs && at.sp%16 != 0 {
		// The method has called a stub of its own, and the return address stands for it.
		return t.guess(t.compiledCallers(s, at))
	}
	t.lead(s)
	if s.method.MountsContinuation() {
		t.virtual = true
		return nil
	}
	return t.guess(t.compiledCallers(s, at))
}

// inInterpreter walks from the interpreter, which may be building a frame or have just left one.
func (t *Tracer) inInterpreter(at spot) error {
	mark := len(t.steps)
	if callers, method := t.framelessCallers(at); callers != nil {
		if m, err := t.vm.Method(method); err == nil {
			t.lead(t.methodSite(m, 0))
		}
		// The code at the pc can be misread as an exit, but not as an entry.
		if err := t.guess(callers); err == nil || errors.Is(err, errTruncated) || t.isUnbuilt(at) {
			return err
		}
		t.steps = t.steps[:mark]
	}
	fp := t.word(at.fpAt)
	s, err := t.activation(at.sp, fp, t.register(at, regBCP))
	if err != nil {
		return err
	}
	t.lead(s)
	return t.follow(t.interpretedCaller(fp))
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
func (t *Tracer) guess(callers iter.Seq[cursor]) error {
	outer := t.guessing
	t.guessing, t.fault = guessing{len(t.steps), len(t.reads), t.shared, t.stale, errBroken}, nil
	callers(t.yield)
	result := t.guessing.result
	t.guessing = outer
	return result
}

// tryCaller walks from one caller of a guess, and reports whether the next is to be tried.
func (t *Tracer) tryCaller(caller cursor) bool {
	const convincing, maxAttempts = 4, 1024
	g := &t.guessing
	t.attempts++
	if t.attempts > maxAttempts {
		return false
	}
	if t.blind {
		g.result = hotspot.ErrNoCode
		return false
	}
	t.guessed = g.steps
	failure := t.follow(caller)
	far := len(t.steps)-g.steps > convincing
	if failure == nil || far && (errors.Is(failure, errTruncated) || errors.Is(failure, errFrozen)) {
		g.result = failure
		return false
	}
	t.steps, t.reads, t.shared, t.stale = t.steps[:g.steps], t.reads[:g.reads], g.shared, g.stale
	t.guessed, t.fault, t.virtual = g.steps, nil, false
	// After a collection, the right caller may fail because another method has taken its place.
	replaced := t.vm.InCode(caller.pc) && t.vm.Now().Collections > t.sample.Epoch.Collections
	if far || replaced || t.lostMethod || errors.Is(failure, errFrozen) || errors.Is(failure, hotspot.ErrNoCode) {
		g.result = failure
		return false
	}
	return true
}
