package hotspot

import "encoding/binary"

// A PcDesc is four 32-bit numbers, of which the first two are a pc's offset and its scope's.
const pcDescSize = 16

const maxInlineDepth = 255

// debugData locates the tables that map a compiled method's pcs to the methods inlined there.
type debugData struct {
	method, pcs, pcsEnd, scopes, methods uint64
}

func (vm *VM) findDebugData(blob uint64, header object) debugData {
	d := debugData{method: header.get(vm.method)}
	if vm.immutableData.exists() {
		data := header.get(vm.immutableData)
		d.pcs, d.scopes = data+header.get(vm.pcsOffset), data+header.get(vm.scopesOffset)
		d.pcsEnd, d.methods = d.scopes, header.get(vm.mutableData)+header.get(vm.relocationSize)
		return d
	}
	d.pcs, d.pcsEnd = blob+header.get(vm.pcsOffset), blob+header.get(vm.dependenciesOffset)
	d.scopes, d.methods = header.place(vm.scopesBegin, blob, vm.scopesOffset), blob+header.get(vm.metadataOffset)
	return d
}

// Scope is a place in a method. BCI is -1 at the method's entry, and where it is unknown.
type Scope struct {
	Method *Method
	BCI    int
}

// Scopes appends the methods that are active at pc in a method's blob, the innermost first. exact
// says that the compiler described this very pc, as it does for each call that can reach Java.
func (vm *VM) Scopes(to []Scope, b *Blob, pc uint64) (scopes []Scope, exact bool, err error) {
	scope, exact := vm.findScope(b, pc)
	if vm.mem.Err() != nil {
		return nil, false, ErrNoCode
	}
	if scope == 0 {
		m, err := vm.methodOfBlob(b, b.debug.method)
		return append(to, Scope{m, -1}), exact, err
	}
	for range maxInlineDepth {
		in := stream{vm: vm, addr: b.debug.scopes + scope}
		caller, index, bci := in.unsigned(), in.unsigned(), int(in.unsigned())-1
		addr := vm.mem.Word(b.debug.methods + 8*(index-1))
		if vm.mem.Err() != nil || index == 0 || caller >= scope {
			break
		}
		m, err := vm.methodOfBlob(b, addr)
		if err != nil {
			return nil, false, err
		}
		to = append(to, Scope{m, bci})
		if scope = caller; scope == 0 {
			// Another thread may have freed the tables while they were read.
			if !vm.unchanged(b) {
				break
			}
			return to, exact, nil
		}
	}
	return nil, false, ErrNoCode
}

// findScope rounds up, because a PcDesc describes the instructions that end at its pc.
func (vm *VM) findScope(b *Blob, pc uint64) (scope uint64, exact bool) {
	d, offset := b.debug, int64(pc-b.Start)
	if b.Kind != CompiledBlob || d.pcsEnd < d.pcs {
		return 0, false
	}
	// The last steps of the search use one read, so that their cache misses overlap.
	const few = 16
	count := (d.pcsEnd - d.pcs) / pcDescSize
	low, high := uint64(0), count // the first PcDesc at or after pc is from low to high
	for high-low >= few {
		if middle := (low + high) / 2; vm.mem.Int(d.pcs+middle*pcDescSize, 4) >= offset {
			high = middle
		} else {
			low = middle + 1
		}
	}
	descs := vm.mem.Borrow(d.pcs+low*pcDescSize, int(min(high+1, count)-low)*pcDescSize)
	for ; len(descs) > 0; descs = descs[pcDescSize:] {
		if at := int64(int32(binary.LittleEndian.Uint32(descs))); at >= offset {
			return uint64(binary.LittleEndian.Uint32(descs[4:])), at == offset
		}
	}
	return 0, false
}

// stream reads HotSpot's UNSIGNED5 numbers. No other read may come between two of its own.
type stream struct {
	vm    *VM
	addr  uint64
	ahead []byte // the bytes from addr that have been read
}

func (s *stream) byte() uint64 {
	if len(s.ahead) == 0 {
		s.ahead = s.vm.mem.Line(s.addr)
	}
	b := s.ahead[0]
	s.addr, s.ahead = s.addr+1, s.ahead[1:]
	return uint64(b)
}

func (s *stream) unsigned() uint64 {
	const continues = 192
	var bias, sum uint32
	if s.vm.Version >= 20 { // JDK-8292758 keeps zero bytes out of the stream
		bias = 1
	}
	for i := range 5 {
		b := uint32(s.byte())
		sum += (b - bias) << (6 * i)
		if b < continues {
			break
		}
	}
	return uint64(sum)
}

func (s *stream) signed() int32 {
	zigzag := s.unsigned()
	return int32(zigzag>>1) ^ -int32(zigzag&1)
}
