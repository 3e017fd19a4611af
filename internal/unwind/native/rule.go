package native

import (
	"bytes"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/leb128"
)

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
	dwarfFP, dwarfSP = 6, 7
	opDeref          = 0x06
	opFPPlus         = 0x70 + dwarfFP
)

// pltExpression is what linkers write for a procedure linkage table: sp + 8, and 8 more from the
// byte of each 16-byte entry that the next opcode gives, after which the entry has pushed a word.
var pltExpression = []byte{0x77, 0x08, 0x80, 0x00, 0x3f, 0x1a}

func ruleOf(row *frame.FrameContext, augmentation string, pc uint64) Rule {
	if strings.Contains(augmentation, "S") {
		return Rule{Base: SignalFrame}
	}
	if row.Regs[row.RetAddrReg].Rule == frame.RuleUndefined {
		return Rule{Base: Outermost}
	}
	rule := Rule{Offset: int32(row.CFA.Offset)}
	if fp := row.Regs[dwarfFP]; fp.Rule == frame.RuleOffset {
		rule.SavedFP = int32(fp.Offset)
	}
	switch e := row.CFA.Expression; {
	case row.CFA.Rule == frame.RuleCFA && row.CFA.Reg == dwarfSP:
		rule.Base = SP
	case row.CFA.Rule == frame.RuleCFA && row.CFA.Reg == dwarfFP:
		rule.Base = FP
	case row.CFA.Rule != frame.RuleExpression:
	case bytes.HasPrefix(e, pltExpression) && len(e) > len(pltExpression):
		const literal0 = 0x30
		rule = Rule{Base: SP, Offset: 8}
		if pc%16 >= uint64(e[len(pltExpression)]-literal0) {
			rule.Offset = 16
		}
	case len(e) > 2 && e[0] == opFPPlus && e[len(e)-1] == opDeref:
		rule.Base = SavedAtFP
		offset, _ := leb128.DecodeSigned(bytes.NewBuffer(e[1:]))
		rule.Offset = int32(offset)
	}
	return rule
}
