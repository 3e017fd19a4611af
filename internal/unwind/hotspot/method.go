package hotspot

import (
	"bytes"
	"encoding/binary"
	"strings"

	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
)

// Method is a copy of what the VM knows of a method.
type Method struct {
	Addr     uint64
	Function frames.Function
	Native   bool
	// Since is when the method was first read, or zero if its class is never unloaded.
	Since sample.Epoch

	code, codeSize   uint64
	lines            []frames.LineStart
	class            *classHistory
	identity         []byte
	round            uint64
	gone, unloadable bool
}

// classHistory is what has been seen of all classes of one name.
type classHistory struct{ replaced bool }

// Recurs reports whether classes of this method's name come and go. Then finding the method where it
// was does not prove that it has been there all along.
func (m *Method) Recurs() bool { return m.class.replaced }

// Line gives the source line of a bytecode, or 0.
func (m *Method) Line(bci int) int { return frames.LineAt(m.lines, max(bci, 0)) }

// BCI turns an interpreter's bytecode pointer into an index, if it points into this method.
func (m *Method) BCI(bcp uint64) (int, bool) { return int(bcp - m.code), bcp-m.code < m.codeSize }

// BCP is the address of a bytecode.
func (m *Method) BCP(bci int) uint64 { return m.code + uint64(bci) }

// Method reads the Method at addr.
func (vm *VM) Method(addr uint64) (*Method, error) {
	if m := vm.methods[addr]; m != nil && vm.HasMethod(m) {
		return m, nil
	}
	m := vm.readMethod(addr)
	if m == nil {
		return nil, ErrNoMethod
	}
	vm.methods[addr] = m
	return m, nil
}

// methodOfBlob is Method for a blob, which may be newer than this round's check of what was at addr.
// The result is kept with the blob's sites, so a stale one would misname all its later samples.
func (vm *VM) methodOfBlob(addr uint64) (*Method, error) {
	if m := vm.methods[addr]; m != nil && (m.Recurs() || m.unloadable && vm.Now().Unloads > m.Since.Unloads) {
		m.round = vm.round - 1
	}
	return vm.Method(addr)
}

// HasMethod reports whether m is still where it was read.
func (vm *VM) HasMethod(m *Method) bool {
	if m.round != vm.round && !m.gone {
		m.round, m.gone = vm.round, !vm.sameMethod(m)
		m.class.replaced = m.class.replaced || m.gone
	}
	return !m.gone
}

func (vm *VM) sameMethod(m *Method) bool {
	vm.scratch = vm.identifyMethod(vm.scratch[:0], m.Addr)
	return vm.mem.Err() == nil && bytes.Equal(vm.scratch, m.identity)
}

// identifyMethod includes the text of names: a Method has no serial number, and a class that replaces
// an unloaded one of the same shape can get all of its addresses.
func (vm *VM) identifyMethod(id []byte, addr uint64) []byte {
	body := vm.get(addr, vm.constMethod)
	pool := vm.get(body, vm.constants)
	for _, word := range [...]uint64{body, pool, vm.get(body, vm.constSize), vm.get(body, vm.signatureIndex)} {
		id = binary.LittleEndian.AppendUint64(id, word)
	}
	id = vm.appendSymbol(id, vm.get(vm.get(pool, vm.poolHolder), vm.className))
	return vm.appendSymbol(id, vm.poolSymbol(pool, vm.get(body, vm.nameIndex)))
}

func (vm *VM) readMethod(addr uint64) *Method {
	const nativeFlag, hasLines = 0x100, 1
	m := &Method{Addr: addr, round: vm.round, identity: vm.identifyMethod(nil, addr)}
	body := vm.get(addr, vm.constMethod)
	pool := vm.get(body, vm.constants)
	class := vm.get(pool, vm.poolHolder)
	descriptor := vm.symbol(vm.poolSymbol(pool, vm.get(body, vm.signatureIndex)))
	if vm.mem.Err() != nil || addr%8 != 0 || len(descriptor) < len("()V") || descriptor[0] != '(' {
		return nil
	}
	className := vm.symbol(vm.get(class, vm.className))
	name := vm.symbol(vm.poolSymbol(pool, vm.get(body, vm.nameIndex)))
	m.Function = frames.JavaFunction(className, name, descriptor, vm.sourceFile(pool, class))
	m.Native = vm.mem.Uint(addr+vm.accessFlags.offset, 2)&nativeFlag != 0
	m.code, m.codeSize = body+vm.constMethodSize, vm.get(body, vm.codeSize)
	if vm.get(body, vm.constFlags)&hasLines != 0 {
		m.lines = vm.readLines(m.code+m.codeSize, body+8*vm.get(body, vm.constSize))
	}
	// The boot loader's classes stay, apart from those that the VM makes for lambdas and method handles.
	if vm.get(vm.get(class, vm.classLoaderData), vm.loader) != 0 || strings.Contains(className, "Lambda") || strings.Contains(className, "+") {
		m.Since, m.unloadable = vm.Now(), true
	}
	// Another class may have come and gone while this was read.
	if !vm.sameMethod(m) || !bytes.HasSuffix(m.identity, []byte(className+name)) {
		return nil
	}
	if m.class = vm.classes[className]; m.class == nil {
		m.class = &classHistory{}
		vm.classes[className] = m.class
	}
	return m
}

func (vm *VM) sourceFile(pool, class uint64) string {
	var index uint64
	if vm.poolSource.exists() {
		index = vm.get(pool, vm.poolSource)
	} else if vm.classSource.exists() {
		index = vm.get(class, vm.classSource)
	}
	// A method-handle intrinsic has its class's index, and a small pool of its own.
	if index == 0 || index >= vm.get(pool, vm.poolLength) {
		return ""
	}
	return vm.symbol(vm.poolSymbol(pool, index))
}

// readLines decodes steps from the previous row: 5 bits of bci and 3 of line in a byte, or 0xff and
// two numbers. A zero byte ends the table.
func (vm *VM) readLines(addr, limit uint64) []frames.LineStart {
	var table []frames.LineStart
	var row frames.LineStart
	for in := (stream{vm, addr}); in.addr < limit && len(table) < 1<<16; table = append(table, row) {
		switch b := int32(in.byte()); b {
		case 0:
			return table
		case 0xff:
			row.BCI += in.signed()
			row.Line += in.signed()
		default:
			row.BCI, row.Line = row.BCI+b>>3, row.Line+b&7
		}
	}
	return table
}

// poolSymbol masks the low bit, which JDK 8 uses as a tag.
func (vm *VM) poolSymbol(pool, index uint64) uint64 {
	return vm.mem.Word(pool+vm.poolSize+8*index) &^ 1
}

func (vm *VM) symbol(addr uint64) string { return string(vm.appendSymbol(nil, addr)) }

func (vm *VM) appendSymbol(to []byte, addr uint64) []byte {
	start := len(to)
	to = append(to, make([]byte, vm.get(addr, vm.symbolLength))...)
	vm.mem.Fill(addr+vm.symbolBody.offset, to[start:])
	return to
}
