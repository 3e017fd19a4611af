package stacktrace

import (
	"encoding/binary"

	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/native"
)

func (u *Unwinder) decodeNative(s *site, pc uint64) (err error) {
	s.kind = nativeSite
	library := u.libraries.Find(pc)
	if s.closed = u.libraries.WasClosed(pc); s.closed || library == nil {
		return nil
	}
	s.library = library
	var function uint64
	if s.rule, function, err = u.libraries.Rule(s.library, pc); err != nil {
		return errNative
	}
	s.frame = u.table.Add(frames.Frame{Kind: frames.Native, Library: s.library, Address: function})
	return nil
}

// native steps over a frame of a shared library.
func (u *Unwinder) native(at *frameState, s *site) (frameState, error) {
	if at.arrival != fromLeaf {
		return frameState{}, errBroken
	}
	if s.closed || s.library != nil && !s.library.Permanent && !u.wasSampled(at) {
		s, u.stale = &site{kind: nativeSite, closed: true}, true
	}
	u.decoded(s, true)
	var sp uint64
	fpAt := at.fpAt
	switch rule := u.ruleAt(at, s); rule.Base {
	case native.Outermost:
		if at.anchorAt == 0 {
			return frameState{}, errDone
		}
	case native.SignalFrame:
		// The JVM handles a signal for an implicit null check or a safepoint poll.
		u.steps[len(u.steps)-1].frame = 0
		return ended(u.interrupted(at.sp+signalRegisters, at.anchorAt))
	case native.SP:
		sp = at.sp + uint64(rule.Offset)
	case native.FP:
		sp = u.word(at.fpAt) + uint64(rule.Offset)
	case native.SavedAtFP:
		fpAt = u.word(at.fpAt)
		sp = u.slot(fpAt, int64(rule.Offset))
	}
	if s.rule.SavedFP != 0 {
		fpAt = sp + uint64(s.rule.SavedFP)
	}
	next := frameState{pc: u.word(sp - 8), sp: sp, usp: sp, fpAt: fpAt, anchorAt: at.anchorAt, arrival: fromLeaf}
	lost := u.fault != nil || sp <= at.sp
	switch {
	case at.anchorAt == 0 && lost:
		if u.fault != errTruncated { //nolint:errorlint // it is never wrapped
			u.fault = nil
		}
		return frameState{}, errNative
	case at.anchorAt == 0:
		return next, nil
	}
	u.fault = nil
	if lost || sp > u.word(at.anchorAt) {
		u.addGuessed(nil)
		u.steps[len(u.steps)-1].frame = u.table.Unresolved(errNative.Error())
	} else if !u.vm.InCode(next.pc) {
		return next, nil
	}
	return u.anchored(at.anchorAt), nil
}

// wasSampled reports whether the code of a frame can be what the sample found. A library may have been loaded,
// sampled, closed and replaced with no round in between.
func (u *Unwinder) wasSampled(at *frameState) bool {
	if !u.leafCode || len(u.steps) > 1 {
		return true
	}
	// The sample has zeros if it could not read the code.
	return u.sample.Code == 0 || binary.LittleEndian.Uint64(u.code(at.pc-1, 8)) == u.sample.Code
}

// ruleAt stands in for a missing rule. Hand-written routines often have none, and most of them leave
// the stack alone: then its top word is a return address.
func (u *Unwinder) ruleAt(at *frameState, s *site) native.Rule {
	if s.rule.Base != native.Unknown {
		return s.rule
	}
	u.guessed = len(u.steps)
	if top, _ := u.peek(at.sp); !s.closed && u.followsCall(top) && (u.vm.InCode(top) || u.libraries.Find(top) != nil) {
		return native.Rule{Base: native.SP, Offset: 8}
	}
	return native.Rule{}
}
