package hotspot

import (
	"errors"
	"regexp"
)

// Nmethod is a compiled method, with the addresses that asking for its recompilation needs.
type Nmethod struct {
	Addr, CompileID uint64
	Method          uint64 // the address of its Method
	Class           string // the ClassKey of the method's class
	OSR             bool
	// The addresses of Method::_code, and of the block's used flag, the compile id and the tier.
	InstalledAt, UsedAt, CompileIDAt, LevelAt uint64
}

// MethodAddress is that of the Method that a compiled method's blob was made for.
func (b *Blob) MethodAddress() uint64 { return b.debug.method }

// Nmethods reads compiled methods for their recompilation.
type Nmethods struct {
	*VM
	level, installed field
}

// NewNmethods takes a VM that nothing else uses.
func NewNmethods(vm *VM, symbols Symbols) (*Nmethods, error) {
	t, err := readTables(vm.mem, symbols)
	if err != nil {
		return nil, err
	}
	n := &Nmethods{vm, t.fields["nmethod::_comp_level"], t.fields["Method::_code"]}
	if !n.level.exists() || !n.installed.exists() {
		return nil, errors.New("this JVM does not describe the tiers of its code")
	}
	return n, vm.FindCode()
}

// At reads the compiled method with an id, if pc is still inside it.
func (n *Nmethods) At(pc, compileID uint64) (Nmethod, bool) {
	n.NextRound()
	n.Forget(1)
	b, err := n.Blob(pc)
	if err != nil || b.Kind != CompiledBlob || b.CompileID() != compileID {
		return Nmethod{}, false
	}
	method := n.get(b.addr, n.method)
	found := Nmethod{
		Addr: b.addr, CompileID: compileID, Method: method, Class: ClassKey(n.holder(method)), OSR: b.OSR,
		InstalledAt: method + n.installed.offset, UsedAt: b.addr - n.blockSize + n.blockUsed.offset,
		CompileIDAt: b.addr + n.compileID.offset, LevelAt: b.addr + n.level.offset,
	}
	return found, n.mem.Err() == nil
}

// Installed reports whether new calls of the method run this code.
func (n *Nmethods) Installed(code Nmethod) bool {
	same := n.mem.Word(code.InstalledAt) == code.Addr && n.get(code.Addr, n.compileID) == code.CompileID
	return n.mem.Err() == nil && same
}

func (n *Nmethods) holder(method uint64) string {
	pool := n.get(n.get(method, n.constMethod), n.constants)
	return n.symbol(n.get(n.get(pool, n.poolHolder), n.className))
}

// Classes gives the ClassKey of each class that has code with a compile id up to last. Like LastCompileID, it may
// miss code beyond a block that is changing.
func (n *Nmethods) Classes(last uint64) map[string]bool {
	classes := map[string]bool{}
	for _, h := range n.codeHeaps {
		high := n.get(h.addr+n.heapMemory.offset, n.spaceHigh)
		for block := h.low; block < high; {
			length, blob := n.get(block, n.blockLength)<<h.shift, block+n.blockSize
			if n.get(block, n.blockUsed) != 0 && blobKinds[n.mem.CString(n.get(blob, n.blobName))] == CompiledBlob && n.get(blob, n.compileID) <= last {
				classes[ClassKey(n.holder(n.get(blob, n.method)))] = true
			}
			_ = n.mem.Err() // the code of an unloaded class has no method
			if length == 0 || length > high-block {
				break
			}
			block += length
		}
	}
	return classes
}

// UnusedShare is the part of the code cache that has never been in use.
func (n *Nmethods) UnusedShare() float64 {
	var unused, size uint64
	for _, h := range n.codeHeaps {
		unused, size = unused+h.limit-n.get(h.addr+n.heapMemory.offset, n.spaceHigh), size+h.limit-h.low
	}
	if n.mem.Err() != nil {
		return 0
	}
	return float64(unused) / float64(size)
}

var hiddenSuffix = regexp.MustCompile(`[+./](0x[0-9a-f]+|[0-9]+)$`)

// ClassKey drops the address or hash from the name of a hidden class, which HotSpot and JVMTI spell differently.
func ClassKey(name string) string { return hiddenSuffix.ReplaceAllString(name, "") }
