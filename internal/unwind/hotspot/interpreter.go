package hotspot

import (
	"sort"
	"strings"
)

// Places in an interpreted frame and in an entry frame, in bytes from its frame pointer.
const (
	SenderSPSlot    = -1 * 8
	MethodSlot      = -3 * 8
	LocalsSlot      = -7 * 8 // from JDK 9
	CallWrapperSlot = -6 * 8
)

// BCPSlot is the place of the bytecode pointer, the last fixed slot of an interpreted frame but one.
func (vm *VM) BCPSlot() int64 {
	if vm.Version == 8 {
		return -7 * 8
	}
	return -8 * 8
}

// Codelet is a part of the interpreter: a bytecode's template, or code that runs between methods.
type Codelet struct {
	Start, End uint64
	// MethodEntry is true of the code that builds a frame, or that runs an intrinsic without one.
	MethodEntry bool
}

func (vm *VM) findCodelets() {
	queue := vm.get(0, vm.interpreter)
	at := vm.get(queue, vm.queueBuffer)
	vm.codelets = nil
	for end := at + vm.get(queue, vm.queueEnd); at < end && len(vm.codelets) < maxRows; {
		size := vm.get(at, vm.codeletSize)
		if size == 0 {
			return
		}
		name := vm.mem.CString(vm.get(at, vm.codeletName))
		vm.codelets = append(vm.codelets, Codelet{at, at + size, strings.Contains(name, "method entry point")})
		at += size
	}
}

// InInterpreter reports whether pc is in the interpreter.
func (vm *VM) InInterpreter(pc uint64) bool { return pc-vm.interpreterLow < vm.interpreterSpan }

// Codelet finds the part of the interpreter that pc is in.
func (vm *VM) Codelet(pc uint64) Codelet {
	return vm.codelets[sort.Search(len(vm.codelets)-1, func(i int) bool { return vm.codelets[i].End > pc })]
}

// IsEntryFrame reports whether pc is where Java code returns to the VM that called it.
func (vm *VM) IsEntryFrame(pc uint64) bool { return pc == vm.entryReturn }

// WrapperAnchor is the offset at which a JavaCallWrapper keeps the previous frame anchor.
func (vm *VM) WrapperAnchor() uint64 { return vm.wrapperAnchor.offset }
