package hotspot

import (
	"hash/maphash"
	"slices"

	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/sample"
)

// Method is a copy of what the VM knows of a method.
type Method struct {
	Addr     uint64
	round    uint64
	class    *class
	identity methodIdentity

	gone, Native   bool
	mounts, starts bool // a continuation
	number         uint32
	table          *frames.Table // in which function has that number

	// Since is when the method was first read, or zero if its class is never unloaded.
	Since     sample.Epoch
	code      uint64
	lines     []frames.LineStart
	checkedAt uint64 // the value of VM.blobsRead
	nameHash  uint64
	function  frames.Function
}

// methodIdentity differs between two methods that follow each other at one address, unless a class has
// been unloaded: a class that replaces one of the same shape can get all of its addresses.
type methodIdentity struct {
	body, pool, class         uint64
	name, signature, codeSize uint16 // the first two are indices in the pool
}

var seed = maphash.MakeSeed()

// Recurs reports whether classes of this method's name come and go. Then finding the method where it
// was does not prove that it has been there all along.
func (vm *VM) Recurs(m *Method) bool { return vm.replacing && m.class.history.replaced }

// Line gives the place of a bytecode in the source.
func (m *Method) Line(table *frames.Table, bci int) frames.Line {
	if m.table != table {
		m.table, m.number = table, table.Line(m.function, 0).Function
	}
	return frames.Line{Function: m.number, Number: int32(frames.LineAt(m.lines, max(bci, 0)))}
}

// BCI turns an interpreter's bytecode pointer into an index, if it points into this method.
func (m *Method) BCI(bcp uint64) (int, bool) {
	return int(bcp - m.code), bcp-m.code < uint64(m.identity.codeSize)
}

// BCP is the address of a bytecode.
func (m *Method) BCP(bci int) uint64 { return m.code + uint64(bci) }

// Method reads the Method at addr.
func (vm *VM) Method(addr uint64) (*Method, error) {
	if m := vm.methods.Get(addr); m != nil && vm.HasMethod(m) {
		return m, nil
	}
	m := vm.readMethod(addr)
	if m == nil {
		return nil, ErrNoMethod
	}
	vm.methods.Put(addr, m)
	return m, nil
}

// methodOfBlob is Method for a blob, which may be newer than this round's check of what was at addr.
// The result is kept with the blob's sites, so a stale one would misname all its later samples.
func (vm *VM) methodOfBlob(b *Blob, addr uint64) (*Method, error) {
	m := vm.methods.Get(addr)
	switch {
	case m == nil || m.gone:
	case m.checkedAt >= b.serial && !vm.unloading && !vm.replacing:
		// It has been checked since the blob was read, and the VM keeps the methods of compiled code.
		return m, nil
	case vm.Recurs(m) || m.class.unloadable && m.checkedAt < b.serial && b.Since.Unloads > m.Since.Unloads:
		m.round = vm.round - 1
	}
	return vm.Method(addr)
}

// HasMethod reports whether m is still where it was read.
func (vm *VM) HasMethod(m *Method) bool {
	if m.round != vm.round && !m.gone {
		m.round, m.checkedAt, m.gone = vm.round, vm.blobsRead, !vm.sameMethod(m)
		if m.gone {
			vm.replacing, m.class.history.replaced = true, true
		}
	}
	return !m.gone
}

// sameMethod compares the text of names only where addresses prove nothing. It reads from the addresses
// that m has, and follows no pointers, so that its cache misses overlap.
func (vm *VM) sameMethod(m *Method) bool {
	id := &m.identity
	body, class := vm.get(m.Addr, vm.constMethod), vm.get(id.pool, vm.poolHolder)
	same := vm.identify(body, class, vm.copyOf(id.body, vm.constMethodSize)) == *id
	if same && vm.unloading && m.class.unloadable {
		vm.text = vm.appendSymbol(vm.text[:0], vm.poolSymbol(id.pool, uint64(id.name)))
		same = maphash.Bytes(seed, vm.text) == m.nameHash && vm.hasName(m.class)
	}
	return vm.mem.Err() == nil && same
}

func (vm *VM) identify(body, class uint64, header object) methodIdentity {
	return methodIdentity{
		body: body, pool: header.get(vm.constants), class: class,
		name: uint16(header.get(vm.nameIndex)), signature: uint16(header.get(vm.signatureIndex)), codeSize: uint16(header.get(vm.codeSize)),
	}
}

func (vm *VM) readMethod(addr uint64) *Method {
	const nativeFlag, hasLines = 0x100, 1
	method := vm.copyOf(addr, vm.methodExtent)
	body, native := method.get(vm.constMethod), method.get(vm.accessFlags)&nativeFlag != 0
	header := vm.copyOf(body, vm.constMethodSize)
	id := vm.identify(body, vm.get(header.get(vm.constants), vm.poolHolder), header)
	nameAt, descriptorAt := vm.poolSymbol(id.pool, uint64(id.name)), vm.poolSymbol(id.pool, uint64(id.signature))
	vm.text = vm.appendSymbol(vm.text[:0], nameAt)
	split := len(vm.text)
	vm.text = vm.appendSymbol(vm.text, descriptorAt)
	name, descriptor := vm.text[:split], vm.text[split:]
	if vm.mem.Err() != nil || addr%8 != 0 || len(descriptor) < len("()V") || descriptor[0] != '(' {
		return nil
	}
	c := vm.classOf(id.pool, id.class)
	if c == nil {
		return nil
	}
	m := &Method{
		Addr: addr, Native: native, round: vm.round, checkedAt: vm.blobsRead, class: c, identity: id,
		code: body + vm.constMethodSize, function: c.names.Method(name, descriptor), nameHash: maphash.Bytes(seed, name),
	}
	m.mounts, m.starts = m.function.Name == continuationMount, m.function.Name == continuationRoot
	if header.get(vm.constFlags)&hasLines != 0 {
		m.lines = vm.readLines(m.code+uint64(id.codeSize), body+8*header.get(vm.constSize))
	}
	if c.unloadable {
		m.Since = vm.now()
	}
	// Another class may have come and gone while this was read.
	if !vm.sameMethod(m) {
		return nil
	}
	return m
}

// readLines decodes steps from the previous row: 5 bits of bci and 3 of line in a byte, or 0xff and
// two numbers. A zero byte ends the table.
func (vm *VM) readLines(addr, limit uint64) []frames.LineStart {
	var row frames.LineStart
	vm.lines = vm.lines[:0]
	for in := (stream{vm: vm, addr: addr}); in.addr < limit && len(vm.lines) < 1<<16; vm.lines = append(vm.lines, row) {
		switch b := int32(in.byte()); b {
		case 0:
			return slices.Clone(vm.lines)
		case 0xff:
			row.BCI += in.signed()
			row.Line += in.signed()
		default:
			row.BCI, row.Line = row.BCI+b>>3, row.Line+b&7
		}
	}
	return slices.Clone(vm.lines)
}
