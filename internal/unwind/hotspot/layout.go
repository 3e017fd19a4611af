package hotspot

import (
	"fmt"
	"strings"
)

// newestKnown is the last JDK whose frames this package has been checked against.
const newestKnown = 25

// layout is every member and size of the VM that jprof reads.
type layout struct {
	heap, heaps, arrayLength, arrayData                                      field
	heapMemory, heapSegments, segmentShift, spaceLow, spaceHigh              field
	spaceLimit, blockUsed, blockLength, callStubReturn, wrapperAnchor        field
	blobName, blobSize, blobHeaderSize, frameSize, frameComplete             field
	codeBegin, codeOffset, upcallData                                        field
	method, compileID, entryBCI, osrEntry, originalPC, stubOffset            field
	verifiedEntry, verifiedOffset                                            field
	deoptHandler, deoptOffset, deoptMHHandler, deoptMHOffset                 field
	pcsOffset, dependenciesOffset, scopesBegin, scopesOffset                 field
	metadataOffset, immutableData, mutableData, relocationSize               field
	interpreter, queueBuffer, queueEnd, codeletSize, codeletName             field
	constMethod, accessFlags, constants, constSize, constFlags               field
	codeSize, nameIndex, signatureIndex, poolHolder, poolLength              field
	poolSource, classSource, className, classLayout, classLoaderData, loader field
	symbolLength, symbolBody                                                 field
	tlab, tlabStart, tlabTop, allocated, pendingMonitor, runningID           field
	threadState, threadAnchor, stackBase, stackSize, osThread                field
	threadID, threadObject, virtualThread, deoptArray, deoptCount, poll      field
	oopBase, oopShift, zGlobals, zBadMask, zLoadBadMask                      field
	xGlobals, xBadMask                                                       field
	flags, flagCount, flagName, flagValue, flagOrigin                        field
	counters, counterFirst, counterCount                                     field
	counterLength, counterName, counterData, major                           field

	blockSize, constMethodSize, poolSize, flagSize, methodSize uint64
	// How many bytes hold the members that are read together.
	blobExtent, nmethodExtent, identityExtent, methodExtent uint64
}

// row names a member, with its aliases after "|". A leading "?" marks one that only some JDKs have.
type row struct {
	to    *field
	names string
}

func (l *layout) rows() []row {
	return []row{
		{&l.major, "Abstract_VM_Version::_vm_major_version"},

		{&l.heap, "?CodeCache::_heap"},
		{&l.heaps, "?CodeCache::_heaps"},
		{&l.arrayLength, "GrowableArrayBase::_len|GenericGrowableArray::_len"},
		{&l.arrayData, "GrowableArray<int>::_data"},
		{&l.heapMemory, "CodeHeap::_memory"},
		{&l.heapSegments, "CodeHeap::_segmap"},
		{&l.segmentShift, "CodeHeap::_log2_segment_size"},
		{&l.spaceLow, "VirtualSpace::_low"},
		{&l.spaceHigh, "VirtualSpace::_high"},
		{&l.spaceLimit, "VirtualSpace::_high_boundary"},
		{&l.blockLength, "HeapBlock::Header::_length"},
		{&l.blockUsed, "HeapBlock::Header::_used"},
		{&l.callStubReturn, "StubRoutines::_call_stub_return_address"},
		{&l.wrapperAnchor, "JavaCallWrapper::_anchor"},

		{&l.blobName, "CodeBlob::_name"},
		{&l.blobSize, "CodeBlob::_size"},
		{&l.blobHeaderSize, "CodeBlob::_header_size"},
		{&l.frameSize, "CodeBlob::_frame_size"},
		{&l.frameComplete, "CodeBlob::_frame_complete_offset"},
		{&l.codeBegin, "?CodeBlob::_code_begin"},
		{&l.codeOffset, "?CodeBlob::_code_offset"},
		{&l.upcallData, "?UpcallStub::_frame_data_offset"},

		{&l.method, "nmethod::_method|CompiledMethod::_method"},
		{&l.compileID, "nmethod::_compile_id"},
		{&l.entryBCI, "nmethod::_entry_bci"},
		{&l.osrEntry, "nmethod::_osr_entry_point"},
		{&l.originalPC, "nmethod::_orig_pc_offset"},
		{&l.stubOffset, "nmethod::_stub_offset"},
		{&l.verifiedEntry, "?nmethod::_verified_entry_point"},
		{&l.verifiedOffset, "?nmethod::_verified_entry_offset"},
		{&l.deoptHandler, "?CompiledMethod::_deopt_handler_begin"},
		{&l.deoptOffset, "?nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset"},
		{&l.deoptMHHandler, "?CompiledMethod::_deopt_mh_handler_begin"},
		{&l.deoptMHOffset, "?nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset"},
		{&l.pcsOffset, "nmethod::_scopes_pcs_offset"},
		{&l.dependenciesOffset, "?nmethod::_dependencies_offset"},
		{&l.scopesBegin, "?CompiledMethod::_scopes_data_begin"},
		{&l.scopesOffset, "?nmethod::_scopes_data_offset"},
		{&l.metadataOffset, "?nmethod::_metadata_offset"},
		{&l.immutableData, "?nmethod::_immutable_data"},
		{&l.mutableData, "?CodeBlob::_mutable_data"},
		{&l.relocationSize, "?CodeBlob::_relocation_size"},

		{&l.interpreter, "AbstractInterpreter::_code"},
		{&l.queueBuffer, "StubQueue::_stub_buffer"},
		{&l.queueEnd, "StubQueue::_queue_end"},
		{&l.codeletSize, "InterpreterCodelet::_size"},
		{&l.codeletName, "InterpreterCodelet::_description"},

		{&l.constMethod, "Method::_constMethod"},
		{&l.accessFlags, "Method::_access_flags"},
		{&l.constants, "ConstMethod::_constants"},
		{&l.constSize, "ConstMethod::_constMethod_size"},
		{&l.constFlags, "ConstMethod::_flags|ConstMethod::_flags._flags"},
		{&l.codeSize, "ConstMethod::_code_size"},
		{&l.nameIndex, "ConstMethod::_name_index"},
		{&l.signatureIndex, "ConstMethod::_signature_index"},
		{&l.poolHolder, "ConstantPool::_pool_holder"},
		{&l.poolLength, "ConstantPool::_length"},
		{&l.poolSource, "?ConstantPool::_source_file_name_index"},
		{&l.classSource, "?InstanceKlass::_source_file_name_index"},
		{&l.className, "Klass::_name"},
		{&l.classLoaderData, "Klass::_class_loader_data|InstanceKlass::_class_loader_data"},
		{&l.loader, "ClassLoaderData::_class_loader"},
		{&l.classLayout, "Klass::_layout_helper"},
		{&l.symbolLength, "Symbol::_length"},
		{&l.symbolBody, "Symbol::_body"},

		{&l.threadState, "JavaThread::_thread_state"},
		{&l.threadAnchor, "JavaThread::_anchor"},
		{&l.tlab, "Thread::_tlab"},
		{&l.tlabStart, "ThreadLocalAllocBuffer::_start"},
		{&l.allocated, "Thread::_allocated_bytes"},
		{&l.tlabTop, "ThreadLocalAllocBuffer::_top"},
		{&l.pendingMonitor, "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor"},
		{&l.stackBase, "JavaThread::_stack_base"},
		{&l.stackSize, "JavaThread::_stack_size"},
		{&l.osThread, "JavaThread::_osthread|Thread::_osthread"},
		{&l.threadID, "OSThread::_thread_id"},
		{&l.threadObject, "JavaThread::_threadObj"},
		{&l.virtualThread, "?JavaThread::_vthread"},
		{&l.runningID, "?JavaThread::_monitor_owner_id"},
		{&l.deoptArray, "JavaThread::_vframe_array_head"},
		{&l.deoptCount, "vframeArray::_frames"},
		{&l.poll, "JavaThread::_saved_exception_pc"},

		{&l.oopBase, "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base"},
		{&l.oopShift, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift"},
		{&l.zGlobals, "?ZGlobalsForVMStructs::_instance_p"},
		{&l.zBadMask, "?ZGlobalsForVMStructs::_ZAddressBadMask"},
		{&l.zLoadBadMask, "?ZGlobalsForVMStructs::_ZPointerLoadBadMask"},
		{&l.xGlobals, "?XGlobalsForVMStructs::_instance_p"},
		{&l.xBadMask, "?XGlobalsForVMStructs::_XAddressBadMask"},

		{&l.flags, "JVMFlag::flags|Flag::flags"},
		{&l.flagCount, "JVMFlag::numFlags|Flag::numFlags"},
		{&l.flagName, "JVMFlag::_name|Flag::_name"},
		{&l.flagValue, "JVMFlag::_addr|Flag::_addr"},
		{&l.flagOrigin, "JVMFlag::_flags|Flag::_flags"},

		{&l.counters, "PerfMemory::_prologue"},
		{&l.counterFirst, "PerfDataPrologue::entry_offset"},
		{&l.counterCount, "PerfDataPrologue::num_entries"},
		{&l.counterLength, "PerfDataEntry::entry_length"},
		{&l.counterName, "PerfDataEntry::name_offset"},
		{&l.counterData, "PerfDataEntry::data_offset"},
	}
}

func (l *layout) resolve(t *tables) error {
	for _, r := range l.rows() {
		names, optional := strings.CutPrefix(r.names, "?")
		for name := range strings.SplitSeq(names, "|") {
			if f, ok := t.fields[name]; ok {
				*r.to = f
			}
		}
		if !optional && !r.to.exists() {
			return fmt.Errorf("this JVM does not describe %s", names)
		}
	}
	if l.immutableData.exists() != l.mutableData.exists() {
		return fmt.Errorf("JDK 23 and 24 keep their debug data in a form of their own")
	}
	l.blockSize, l.constMethodSize, l.poolSize = t.sizes["HeapBlock"], t.sizes["ConstMethod"], t.sizes["ConstantPool"]
	l.flagSize, l.methodSize = max(t.sizes["JVMFlag"], t.sizes["Flag"]), t.sizes["Method"]
	l.blobExtent = extent(l.blobName, l.blobSize, l.codeBegin, l.codeOffset, l.frameSize, l.frameComplete)
	l.nmethodExtent = extent(l.method, l.compileID, l.entryBCI, l.osrEntry, l.originalPC, l.stubOffset,
		l.verifiedEntry, l.verifiedOffset, l.deoptHandler, l.deoptOffset, l.deoptMHHandler, l.deoptMHOffset,
		l.pcsOffset, l.dependenciesOffset, l.scopesBegin, l.scopesOffset, l.metadataOffset,
		l.immutableData, l.mutableData, l.relocationSize)
	l.identityExtent, l.methodExtent = extent(l.blobName, l.blobSize), extent(l.constMethod, l.accessFlags)
	return nil
}

func extent(fields ...field) (end uint64) {
	for _, f := range fields {
		end = max(end, f.offset+uint64(f.size))
	}
	return end
}
