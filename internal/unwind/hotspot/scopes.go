package hotspot

import "sort"

// A PcDesc is four 32-bit numbers, of which the first two are a pc's offset and its scope's.
const pcDescSize = 16

const maxInlineDepth = 255

// debugData locates the tables that map a compiled method's pcs to the methods inlined there.
type debugData struct {
	method, pcs, pcsEnd, scopes, methods uint64
}

func (vm *VM) findDebugData(blob uint64) debugData {
	d := debugData{method: vm.get(blob, vm.method)}
	if vm.immutableData.exists() {
		data := vm.get(blob, vm.immutableData)
		d.pcs, d.scopes = data+vm.get(blob, vm.pcsOffset), data+vm.get(blob, vm.scopesOffset)
		d.pcsEnd, d.methods = d.scopes, vm.get(blob, vm.mutableData)+vm.get(blob, vm.relocationSize)
		return d
	}
	d.pcs, d.pcsEnd = blob+vm.get(blob, vm.pcsOffset), blob+vm.get(blob, vm.dependenciesOffset)
	d.scopes, d.methods = vm.place(blob, vm.scopesBegin, blob, vm.scopesOffset), blob+vm.get(blob, vm.metadataOffset)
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
		m, err := vm.methodOfBlob(b.debug.method)
		return append(to, Scope{m, -1}), exact, err
	}
	for range maxInlineDepth {
		in := stream{vm, b.debug.scopes + scope}
		caller, index, bci := in.unsigned(), in.unsigned(), int(in.unsigned())-1
		addr := vm.mem.Word(b.debug.methods + 8*(index-1))
		if vm.mem.Err() != nil || index == 0 || caller >= scope {
			break
		}
		m, err := vm.methodOfBlob(addr)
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
	count := int((d.pcsEnd - d.pcs) / pcDescSize)
	i := sort.Search(count, func(i int) bool { return vm.mem.Int(d.pcs+uint64(i)*pcDescSize, 4) >= offset })
	if i == count {
		return 0, false
	}
	desc := d.pcs + uint64(i)*pcDescSize
	return vm.mem.Uint(desc+4, 4), vm.mem.Int(desc, 4) == offset
}

// stream reads HotSpot's UNSIGNED5 numbers.
type stream struct {
	vm   *VM
	addr uint64
}

func (s *stream) byte() uint64 {
	s.addr++
	return s.vm.mem.Uint(s.addr-1, 1)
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
