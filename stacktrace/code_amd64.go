package stacktrace

import (
	"bytes"
	"encoding/binary"
)

// Indices of registers in the kernel's signal context.
const (
	regR13, regFP, regRBX, regRDX, regRAX, regSP, regPC = 5, 10, 11, 12, 13, 15, 16

	// The interpreter's own use of them.
	regBCP, regSenderSP, regMethod = regR13, regR13, regRBX
)

// signalRegisters is the offset of the registers in a ucontext_t.
const signalRegisters = 40

// contextIndex maps the number of a register in an instruction to its index in the context.
var contextIndex = [16]uint64{13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7}

// Instructions that HotSpot's frames are made and unmade with.
const (
	opPushRBX = 0x53
	opPushFP  = 0x55
	opPopFP   = 0x5d
	opPopRDX  = 0x5a
	opLeave   = 0xc9
	opReturn  = 0xc3
	opCall    = 0xe8
)

var (
	setFP         = []byte{0x48, 0x8b, 0xec}             // mov rbp, rsp
	setFPOther    = []byte{0x48, 0x89, 0xe5}             // mov rbp, rsp
	saveFPNear    = []byte{0x48, 0x89, 0x6c, 0x24}       // mov [rsp + disp8], rbp
	saveFPFar     = []byte{0x48, 0x89, 0xac, 0x24}       // mov [rsp + disp32], rbp
	pushMinusOne  = []byte{0x68, 0xff, 0xff, 0xff, 0xff} // push -1
	setThreadByte = []byte{0x41, 0xc6, 0x87}             // mov byte [r15 + disp32], imm8
	enterMethod   = []byte{0x50, 0x55, 0x48, 0x8b, 0xec} // push rax; push rbp; mov rbp, rsp
)

// The last byte of the opcode in "sub rsp, n" and "add rsp, n".
const subSP, addSP = 0xec, 0xc4

// spChange decodes "sub rsp, n" or "add rsp, n" at the start of code.
func spChange(code []byte, op byte) (n uint64, ok bool) {
	switch {
	case len(code) >= 4 && code[0] == 0x48 && code[1] == 0x83 && code[2] == op:
		return uint64(code[3]), true
	case len(code) >= 7 && code[0] == 0x48 && code[1] == 0x81 && code[2] == op:
		return uint64(binary.LittleEndian.Uint32(code[3:])), true
	}
	return 0, false
}

// callsConversion finds "sub rsp, 8; movsd [rsp], xmm; call", with which C2 casts a number that is out
// of range. A pop of the result undoes it.
func callsConversion(code []byte) bool {
	const longest, atSP = 12, 0x24 // the last byte of the store
	return code[3] == 8 && bytes.Contains(code[:min(len(code), longest)], []byte{atSP, opCall})
}

// copiesString reports whether code ends in "cmp r, 4096 - 16; jbe". String.indexOf jumps so over a
// "sub rsp, 16" unless a short string is at the end of a page, and undoes that with "pop rsp".
func copiesString(code []byte) bool {
	return bytes.HasSuffix(code[:len(code)-1], []byte{0xf0, 0x0f, 0x00, 0x00, 0x76})
}

func setsFP(code []byte) bool {
	return bytes.HasPrefix(code, setFP) || bytes.HasPrefix(code, setFPOther)
}

// popsAhead gives the bytes that code begins by popping: C1 pushes the arguments of some stubs. An
// epilogue's "pop rbp" does not count.
func popsAhead(code []byte) (popped uint64) {
	for {
		switch {
		case len(code) > 1 && code[0] == 0x41 && code[1]&^7 == 0x58:
			code = code[2:]
		case len(code) > 0 && code[0]&^7 == 0x58 && code[0] != opPopFP:
			code = code[1:]
		default:
			return popped
		}
		popped += 8
	}
}

// code reads up to len(u.text) bytes. They are valid until the next call.
func (u *Unwinder) code(addr, n uint64) []byte {
	text := u.text[:min(n, uint64(len(u.text)))]
	if u.vm.Code(addr, text) != nil && u.vm.InCode(addr) {
		u.unreadable = true
	}
	return text
}

// followsCall reports whether the bytes before pc can be a call.
func (u *Unwinder) followsCall(pc uint64) bool {
	code := u.code(pc-7, 7)
	if code[2] == opCall {
		return true
	}
	for _, length := range [...]int{2, 3, 4, 6, 7} { // of "call r/m64", by its kind of operand
		if at := code[7-length:]; at[0] == 0xff && at[1]>>3&7 == 2 {
			return true
		}
	}
	return false
}

// sameCode compares the code at pc with a sample's copy of it. The VM patches a call's 4-byte target
// and an entry's first 5 bytes in place; more than that is another method.
func (u *Unwinder) sameCode(pc, sampled uint64) bool {
	differences := 0
	for diff := binary.LittleEndian.Uint64(u.code(pc, 8)) ^ sampled; diff != 0; diff >>= 8 {
		if diff&0xff != 0 {
			differences++
		}
	}
	return differences <= 5
}
