package hotspot

// HeapBounds gives the range that is reserved for the Java heap, or zeros. Only exact tracing needs it, so it
// reads the tables again.
func (vm *VM) HeapBounds(symbols Symbols) (start, size uint64) {
	t, err := readTables(vm.mem, symbols)
	if err != nil {
		return 0, 0
	}
	heap, reserved := t.fields["Universe::_collectedHeap"], t.fields["CollectedHeap::_reserved"]
	first, words := t.fields["MemRegion::_start"], t.fields["MemRegion::_word_size"]
	if !heap.exists() || !reserved.exists() || !first.exists() || !words.exists() {
		return 0, 0
	}
	region := vm.get(0, heap) + reserved.offset
	if start, size = vm.get(region, first), 8*vm.get(region, words); vm.mem.Err() != nil {
		return 0, 0
	}
	return start, size
}
