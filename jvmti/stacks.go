package jvmti

// #include "calls.h"
import "C"

import (
	"slices"
	"strings"
	"unsafe"

	"jprof/internal/unwind/frames"
)

// Frame has the layout of jvmtiFrameInfo.
type Frame struct {
	Method uintptr
	BCI    int64 // -1 in a native method
}

// Stack fills into with the newest frames of a thread, the leaf first. From JDK 17 it stops only that
// thread, with a handshake.
func (Env) Stack(t Thread, into []Frame) ([]Frame, error) {
	var count C.jint
	err := check(C.jprof_GetStackTrace(C.jthread(t), C.jint(len(into)), (*C.jvmtiFrameInfo)(unsafe.Pointer(&into[0])), &count))
	return into[:count], err
}

// Stacks takes the stacks of threads in one global safepoint, of at most depth frames each.
func (Env) Stacks(threads []Thread, depth int) ([][]Frame, error) {
	var stacks *C.jvmtiStackInfo
	list := (*C.jthread)(unsafe.Pointer(&threads[0]))
	if err := check(C.jprof_GetThreadListStackTraces(C.jint(len(threads)), list, C.jint(depth), &stacks)); err != nil {
		return nil, err
	}
	defer free(stacks)
	all := make([][]Frame, len(threads))
	for i, stack := range unsafe.Slice(stacks, len(threads)) {
		all[i] = framesOf(stack)
	}
	return all, nil
}

// AllStacks is Stacks, but the VM walks every thread's stack, as a conventional sampler has it do.
func (e Env) AllStacks(threads []Thread, depth int) ([][]Frame, error) {
	var stacks *C.jvmtiStackInfo
	var count C.jint
	if err := check(C.jprof_GetAllStackTraces(C.jint(depth), &stacks, &count)); err != nil {
		return nil, err
	}
	defer free(stacks)
	all := make([][]Frame, len(threads))
	for _, stack := range unsafe.Slice(stacks, count) {
		if i := slices.IndexFunc(threads, func(t Thread) bool { return e.Same(t, Thread(stack.thread)) }); i >= 0 {
			all[i] = framesOf(stack)
		}
	}
	return all, nil
}

func framesOf(stack C.jvmtiStackInfo) []Frame {
	return slices.Clone(unsafe.Slice((*Frame)(unsafe.Pointer(stack.frame_buffer)), stack.frame_count))
}

// Method names a method, and gives its line table. Without CanGetSourceFileName and
// CanGetLineNumbers, those parts are empty.
func (e Env) Method(id uintptr) (frames.Function, []frames.LineStart, error) {
	var holder C.jclass
	var class, name, descriptor, source *C.char
	if err := check(C.jprof_GetMethodDeclaringClass(C.uintptr_t(id), &holder)); err != nil {
		return frames.Function{}, nil, err
	}
	defer C.jprof_DeleteLocalRef(e.jni, C.jobject(holder))
	C.jprof_GetClassSignature(holder, &class)
	C.jprof_GetSourceFileName(holder, &source)
	err := check(C.jprof_GetMethodName(C.uintptr_t(id), &name, &descriptor))
	internal := strings.TrimSuffix(strings.TrimPrefix(take(class), "L"), ";")
	function := frames.JavaFunction(internal, take(name), take(descriptor), take(source))

	var count C.jint
	var rows *C.jvmtiLineNumberEntry
	var lines []frames.LineStart
	if check(C.jprof_GetLineNumberTable(C.uintptr_t(id), &count, &rows)) == nil {
		for _, row := range unsafe.Slice(rows, count) {
			lines = append(lines, frames.LineStart{BCI: int32(row.start_location), Line: int32(row.line_number)})
		}
		free(rows)
	}
	return function, lines, err
}
