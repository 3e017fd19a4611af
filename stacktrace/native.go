package stacktrace

import (
	"encoding/binary"

	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/native"
)

func (t *Tracer) decodeNative(s *site, pc uint64) (err error) {
	s.kind = nativeSite
	library := t.libraries.Find(pc)
	if s.closed = t.libraries.WasClosed(pc); s.closed || library == nil {
		return nil
	}
	s.library = library
	var function uint64
	if s.rule, function, err = t.libraries.Rule(s.library, pc); err != nil {
		return errNative
	}
	s.frame = t.table.Add(frames.Frame{Kind: frames.Native, Library: s.library, Address: function})
	return nil
}

// native steps over a frame of a shared library.
func (t *Tracer) native(at *cursor, s *site) (cursor, error) {
	if at.arrival != fromLeaf {
		return cursor{}, errBroken
	}
	if s.closed || s.library != nil && !s.library.Permanent && !t.wasSampled(at, s) {
		s, t.stale = &site{kind: nativeSite, closed: true}, true
	}
	t.decoded(s, true)
	var sp uint64
	fpAt := at.fpAt
	switch rule := t.ruleAt(at, s); rule.Base {
	case native.Outermost:
		if at.anchorAt == 0 {
			return cursor{}, errDone
		}
	case native.SignalFrame:
		// The JVM handles a signal for an implicit null check or a safepoint poll.
		t.steps[len(t.steps)-1].frame = 0
		return ended(t.interrupted(at.sp+signalRegisters, at.anchorAt))
	case native.SP:
		sp = at.sp + uint64(rule.Offset)
	case native.FP:
		sp = t.word(at.fpAt) + uint64(rule.Offset)
	case native.SavedAtFP:
		fpAt = t.word(at.fpAt)
		sp = t.slot(fpAt, int64(rule.Offset))
	}
	if s.rule.SavedFP != 0 {
		fpAt = sp + uint64(s.rule.SavedFP)
	}
	next := cursor{pc: t.word(sp - 8), sp: sp, usp: sp, fpAt: fpAt, anchorAt: at.anchorAt, arrival: fromLeaf}
	lost := t.fault != nil || sp <= at.sp
	switch {
	case at.anchorAt == 0 && lost:
		if t.fault != errTruncated { //nolint:errorlint // it is never wrapped
			t.fault = nil
		}
		return cursor{}, errNative
	case at.anchorAt == 0:
		return next, nil
	}
	t.fault = nil
	if lost || sp > t.word(at.anchorAt) {
		t.lead(nil)
		t.steps[len(t.steps)-1].frame = t.table.Unresolved(errNative.Error())
	} else if !t.vm.InCode(next.pc) {
		return next, nil
	}
	return t.anchored(at.anchorAt), nil
}

// wasSampled reports whether the code of s can be what the sample found. A library may have been loaded,
// sampled, closed and replaced with no round in between.
func (t *Tracer) wasSampled(at *cursor, s *site) bool {
	if !t.leafCode || len(t.steps) > 1 {
		return true
	}
	// The sample has zeros if it could not read the code.
	return t.sample.Code == 0 || binary.LittleEndian.Uint64(t.code(at.pc-1, 8)) == t.sample.Code
}

// ruleAt stands in for a missing rule. Hand-written routines often have none, and most of them leave
// the stack alone: then its top word is a return address.
func (t *Tracer) ruleAt(at *cursor, s *site) native.Rule {
	if s.rule.Base != native.Unknown {
		return s.rule
	}
	t.guessed = len(t.steps)
	if top, _ := t.peek(at.sp); !s.closed && t.followsCall(top) && (t.vm.InCode(top) || t.libraries.Find(top) != nil) {
		return native.Rule{Base: native.SP, Offset: 8}
	}
	return native.Rule{}
}
