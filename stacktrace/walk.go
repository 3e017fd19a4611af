package stacktrace

import (
	"errors"

	"jprof/cct"
	"jprof/internal/unwind/frames"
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

// cursor is a frame that is still to be decoded. Its members that end in At are addresses in the copy.
type cursor struct {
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
	at         cursor
	site       *site
	reads      int
	frame      frames.ID // 0 for a frame that is not shown
	node, java cct.Node
}

// read is a word of the stack that a step depends on.
type read struct{ addr, value uint64 }

// walk is the state of one trace.
type walk struct {
	sample     *sample.Sample
	previous   *Trace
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
	blind      bool // generated code could not be read, so no guess can be trusted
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

// follow walks from a frame to the root, or until it joins the previous trace.
func (t *Tracer) follow(at cursor) error {
	for t.fault == nil {
		if t.join(&at) {
			return nil
		}
		if len(t.steps) >= MaxDepth {
			return errTruncated
		}
		t.steps = append(t.steps, step{at: at, reads: len(t.reads)})
		next, err := t.step(&at)
		switch {
		case t.fault != nil:
		case err == errDone: //nolint:errorlint // it is never wrapped, and this runs for every frame
			return nil
		case err != nil:
			return err
		case next.sp < at.sp:
			return errBroken
		}
		at = next
	}
	return t.fault
}

// step decodes the frame at the end of steps, and finds its caller.
func (t *Tracer) step(at *cursor) (cursor, error) {
	if t.vm.InInterpreter(at.pc) {
		return t.interpreted(at)
	}
	s, err := t.siteAt(at.pc, true)
	if err != nil {
		return cursor{}, err
	}
	switch s.kind {
	case compiledSite:
		return t.compiled(at, s)
	case entrySite:
		return t.entry(at, s)
	case upcallSite:
		return t.upcall(at, s)
	case thawSite:
		return t.thawed(s)
	case nativeSite:
		return t.native(at, s)
	default:
		return t.stub(at, s)
	}
}

// decoded gives the newest step its site, and shows its frame if shown is set.
func (t *Tracer) decoded(s *site, shown bool) {
	last := &t.steps[len(t.steps)-1]
	if last.site = s; !shown {
		return
	}
	last.frame = s.frame
	if s.java && !t.trusts(s) {
		// The memory decodes well, but may by now describe a class that took the sampled one's place.
		last.frame, t.stale, t.guessed = t.table.Unresolved("unloaded class"), true, len(t.steps)
	}
}

// trusts reports whether the methods of s are certain to be those that were sampled.
func (t *Tracer) trusts(s *site) bool {
	if s.kind == interpretedSite && t.vm.Recurs(s.method) {
		return !t.sample.Epoch.MayReuse(t.vm.Now())
	}
	return !s.dated || !t.sample.Epoch.MayReuse(s.since)
}

// callerAt is the frame that returns through the word under sp, with the usual saved frame pointer.
func (t *Tracer) callerAt(sp uint64, how arrival) cursor {
	return cursor{pc: t.word(sp - 8), sp: sp, usp: sp, fpAt: sp - 16, arrival: how}
}

// ended turns the result of a nested walk into that of the step that began it.
func ended(err error) (cursor, error) {
	if err == nil {
		err = errDone
	}
	return cursor{}, err
}
