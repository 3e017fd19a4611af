package jvm

/*
#include "trace.h"
*/
import "C"

import (
	"embed"
	"runtime"
	"strings"
	"unsafe"

	"jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/rewrite"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/hotspot"
	"jprof/jvmti"
)

// make compiles the class into this folder.
//
//go:embed all:classes
var classes embed.FS

// probeClass gives the probes, and their stand-ins, the names that they need in a JDK.
func probeClass(version int) []byte {
	const standin = "jprof/probe/Standins$"
	unsafeClass, annotations, hidden := "jdk/internal/misc/Unsafe", "jdk/internal/vm/annotation/", "jdk/internal/vm/annotation/Hidden"
	var older []string
	if version < 13 {
		hidden = "java/lang/invoke/LambdaForm$Hidden"
	}
	if version == 8 {
		unsafeClass, annotations = "sun/misc/Unsafe", "java/lang/invoke/"
		older = []string{"putIntRelease", "putOrderedInt", "putLongRelease", "putOrderedLong"}
	}
	data, _ := classes.ReadFile("classes/JprofProbe.class")
	c, err := classfile.Parse(data)
	if err != nil {
		panic("this library was not built by make")
	}
	c.Pool.Rename(strings.NewReplacer(append(older,
		standin+"Unsafe", unsafeClass, standin+"Hidden", hidden, standin, annotations, "jprof/probe/JprofProbe", schema.ProbeClass)...))
	return c.Bytes()
}

func (t *Tracer) serveClasses(r *rewrite.Rewriter) {
	runtime.LockOSThread()
	for {
		class := C.jprof_next_class()
		name, data, builtIn := C.GoString(class.name), unsafe.Slice((*byte)(class.data), class.size), bool(class.built_in)
		var answer []byte
		if len(data) > 0 {
			answer = r.Rewrite(name, data, builtIn)
		} else if r.Filter.Covers(name, builtIn) {
			answer = []byte{1}
		}
		if answer == nil {
			C.jprof_answer_class(nil, 0)
			continue
		}
		t.covered.Add(1)
		C.jprof_answer_class(C.CBytes(answer), C.jint(len(answer)))
	}
}

// heapIfMovedOnlyInPauses gives the heap's bounds if objects move only in pauses, and otherwise zeros.
func heapIfMovedOnlyInPauses(vm *hotspot.VM) (start, size uint64) {
	if vm == nil || vm.Flag("UseZGC") || vm.Flag("UseShenandoahGC") {
		return 0, 0
	}
	return vm.HeapBounds(jvmti.Symbol)
}

// allowHugeMethods keeps a method that has grown past 8000 bytes from being left to the interpreter.
func allowHugeMethods(vm *hotspot.VM) {
	if vm == nil {
		return
	}
	if flag := vm.UnsetFlag("DontCompileHugeMethods"); flag != 0 {
		_ = shim.Memory{}.Write(flag, []byte{0})
	}
}
