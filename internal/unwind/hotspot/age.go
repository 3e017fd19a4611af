package hotspot

// CompileID numbers a method's blob in the order in which compilations were asked for. It is 0 for other blobs.
func (b *Blob) CompileID() uint64 { return b.identity.compileID }

// LastCompileID is the highest CompileID in the code cache. It takes no lock, so on a running VM it
// may miss methods beyond a block that is changing.
func (vm *VM) LastCompileID() (last uint64) {
	for _, h := range vm.codeHeaps {
		high := vm.get(h.addr+vm.heapMemory.offset, vm.spaceHigh)
		for block := h.low; block < high; {
			length, blob := vm.get(block, vm.blockLength)<<h.shift, block+vm.blockSize
			if vm.get(block, vm.blockUsed) != 0 && blobKinds[vm.mem.CString(vm.get(blob, vm.blobName))] == CompiledBlob {
				last = max(last, vm.get(blob, vm.compileID))
			}
			if vm.mem.Err() != nil || length == 0 || length > high-block {
				break
			}
			block += length
		}
	}
	return last
}
