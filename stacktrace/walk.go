package stacktrace

import (
	"errors"

	"jprof/cct"
	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/sample"
)

// Why a walk ends. Apart from the first two, the text becomes the reason in a marker frame.
var (
	errDone      = errors.New("the walk is complete")
	errTruncated = errors.New("the copy ends before the stack")
	errBroken    = errors.New("unknown frame")
	errNative    = errors.New("native frames")
	errFrozen    = errors.New("frozen callers")
	errRebuilt   = errors.New("deoptimising method")
)

// arrival says how a walk came to a frame, and so how much its pc has to prove.
type arrival uint8

const (
	fromJava   arrival = iota // a Java callee returns only to a call that the compiler described
	fromAnchor                // the VM vouches for the frame
	fromLeaf                  // a stub or C function was called with no anchor, from anywhere
)

// frameState is a frame that is still to be decoded. Its members that end in At are addresses in the copy.
type frameState struct {
	pc, sp uint64
	// usp is the stack pointer as the frame's own code knows it: an interpreted callee extends its caller.
	usp uint64
	// fpAt holds the frame pointer. Compiled code keeps anything there, so it is read only on demand.
	fpAt     uint64
	anchorAt uint64 // under native frames: the anchor that leads to the next Java frame, or 0
	chunkEnd uint64 // in a frozen chunk: its end
	arrival  arrival
}

// step is one decoded frame.
type step struct {
	at         frameState
	site       *site
	reads      int
	frame      frames.ID // 0 for a frame that is not shown
	node, java cct.Node
}

// read is a word of the stack that a step depends on.
type read struct{ addr, value uint64 }

// walk is the state of one call of Unwind.
type walk struct {
	sample     *sample.Sample
	previous   *History
	steps      []step // from the leaf; steps[i].reads begins its part of reads
	reads      []read
	guessed    int      // steps before this one rest on a guess, and are never reused
	shared     int      // steps of previous that hold and that the walk has not passed
	joined     int      // steps of previous that the walk took over
	fault      error    // the first read outside the copy
	guessing   guessing // the innermost guess
	attempts   int
	leafCode   bool // the first step is native, and the sample has the code at its pc
	virtual    bool
	stale      bool
	lostMethod bool // a frame that is a method's by all else has one that cannot be read
	unreadable bool // generated code could not be read, so no guess can be trusted
}

// The sample's context has addresses of its own, so that a register is read like a saved one.
const (
	registersAt = 8
	anchorAt    = registersAt + 8*sample.Registers
)

func (w *walk) peek(addr uint64) (uint64, bool) {
	if addr%8 != 0 {
		return 0, false
	}
	if i := (addr - w.sample.Low) / 8; i < uint64(len(w.sample.Stack)) {
		return w.sample.Stack[i], true
	}
	if i := (addr - registersAt) / 8; i < uint64(len(w.sample.Context)) {
		return w.sample.Context[i], true
	}
	return 0, false
}

// word reads the copy and notes what it saw. Outside the copy it sets fault, which ends the walk.
func (w *walk) word(addr uint64) uint64 {
	value, ok := w.peek(addr)
	switch {
	case ok:
		w.reads = append(w.reads, read{addr, value})
	case w.fault != nil:
	case w.sample.Truncated && addr > w.sample.Low && addr < w.sample.Base:
		w.fault = errTruncated
	default:
		w.fault = errBroken
	}
	return value
}

func (w *walk) slot(fp uint64, offset int64) uint64 { return w.word(fp + uint64(offset)) }

// follow walks from a frame to the root, or until it joins the previous walk.
func (u *Unwinder) follow(at frameState) error {
	for u.fault == nil {
		if u.join(&at) {
			return nil
		}
		if len(u.steps) >= MaxDepth {
			return errTruncated
		}
		u.steps = append(u.steps, step{at: at, reads: len(u.reads)})
		next, err := u.step(&at)
		switch {
		case u.fault != nil:
		case err == errDone: //nolint:errorlint // it is never wrapped, and this runs for every frame
			return nil
		case err != nil:
			return err
		case next.sp < at.sp:
			return errBroken
		}
		at = next
	}
	return u.fault
}

// step decodes the frame at the end of steps, and finds its caller.
func (u *Unwinder) step(at *frameState) (frameState, error) {
	if u.vm.InInterpreter(at.pc) {
		return u.interpreted(at)
	}
	s, err := u.siteAt(at.pc, true)
	if err != nil {
		return frameState{}, err
	}
	switch s.kind {
	case compiledSite:
		return u.compiled(at, s)
	case entrySite:
		return u.entry(at, s)
	case upcallSite:
		return u.upcall(at, s)
	case thawSite:
		return u.thawed(s)
	case nativeSite:
		return u.native(at, s)
	default:
		return u.stub(at, s)
	}
}

// decoded gives the newest step its site, and shows its frame if shown is set.
func (u *Unwinder) decoded(s *site, shown bool) {
	last := &u.steps[len(u.steps)-1]
	last.site = s
	if !shown {
		return
	}
	last.frame = s.frame
	if s.java && !u.trusts(s) {
		// The memory decodes well, but may by now describe a method that took the sampled one's place.
		reason := "unloaded class"
		if u.mayBeSwept(s) {
			reason = hotspot.ErrNoCode.Error()
		}
		last.frame, u.stale, u.guessed = u.table.Unresolved(reason), true, len(u.steps)
	}
}

func (u *Unwinder) mayBeSwept(s *site) bool {
	return s.kind == compiledSite && u.sample.Epoch.MayReuseCode(s.blob.Since)
}

// trusts reports whether the methods of s are certain to be those that were sampled.
func (u *Unwinder) trusts(s *site) bool {
	if s.kind == interpretedSite && u.vm.Recurs(s.method) {
		return !u.sample.Epoch.MayReuse(u.vm.Now())
	}
	return !s.dated || !u.sample.Epoch.MayReuse(s.since) && !u.mayBeSwept(s)
}

// callerAt is the frame that returns through the word under sp, with the usual saved frame pointer.
func (u *Unwinder) callerAt(sp uint64, how arrival) frameState {
	return frameState{pc: u.word(sp - 8), sp: sp, usp: sp, fpAt: sp - 16, arrival: how}
}

// ended turns the result of a nested walk into that of the step that began it.
func ended(err error) (frameState, error) {
	if err == nil {
		err = errDone
	}
	return frameState{}, err
}
