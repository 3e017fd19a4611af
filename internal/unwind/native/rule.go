package native

import "bytes"

// Base says how a frame's canonical address, the caller's stack pointer, is found.
type Base uint8

// Bases of a Rule.
const (
	Unknown     Base = iota
	Outermost        // the thread's first frame has no caller
	SP               // the stack pointer plus Offset
	FP               // the frame pointer plus Offset
	SavedAtFP        // the word at the frame pointer plus Offset: the function has realigned its stack
	SignalFrame      // the kernel has saved an interrupted context above the stack pointer
)

// Rule says how to get from a frame to its caller. The return address is under the canonical address.
type Rule struct {
	Base   Base
	Offset int32
	// SavedFP is where the caller's frame pointer is, from the canonical address; 0 if in its register.
	// With SavedAtFP it is at the frame pointer.
	SavedFP int32
}

// DWARF's numbers for x86-64 registers, and its expression opcodes.
const (
	dwarfFP, dwarfSP, dwarfReturn = 6, 7, 16
	opDeref                       = 0x06
	opFPPlus                      = 0x70 + dwarfFP
)

// pltExpression is what linkers write for a procedure linkage table: sp + 8, and 8 more from the
// byte of each 16-byte entry that the next opcode gives, after which the entry has pushed a word.
var pltExpression = []byte{0x77, 0x08, 0x80, 0x00, 0x3f, 0x1a}

func (r *row) rule(pc uint64) Rule {
	if r.noCaller {
		return Rule{Base: Outermost}
	}
	rule := Rule{Offset: int32(r.offset), SavedFP: int32(r.savedFP)}
	switch e := r.expression; {
	case e == nil && r.register == dwarfSP:
		rule.Base = SP
	case e == nil && r.register == dwarfFP:
		rule.Base = FP
	case bytes.HasPrefix(e, pltExpression) && len(e) > len(pltExpression):
		const literal0 = 0x30
		rule = Rule{Base: SP, Offset: 8}
		if pc%16 >= uint64(e[len(pltExpression)]-literal0) {
			rule.Offset = 16
		}
	case len(e) > 2 && e[0] == opFPPlus && e[len(e)-1] == opDeref:
		rule.Base, rule.Offset = SavedAtFP, int32((&decoder{rest: e[1:]}).signed())
	default:
		return Rule{}
	}
	return rule
}
