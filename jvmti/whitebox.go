package jvmti

// #include "whitebox.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"jprof/internal/unwind/hotspot"
)

// OpenWhiteBox makes Recompile and Deoptimize usable. flag is the address of the VM's WhiteBoxAPI. It works once in
// a JVM, and only one goroutine may use the three.
func (e Env) OpenWhiteBox(flag uint64) error {
	// HotSpot binds registerNatives in any class whose JNI name contains WhiteBox's. The prefix leaves the real name free.
	name := "jprof/Java/jdk/test/whitebox/WhiteBox"
	if e.Version() < 17 {
		name = "jprof/Java/sun/hotspot/WhiteBox"
	}
	class := whiteBoxClass(name)
	if !C.jprof_whitebox_open(e.jni, unsafe.Pointer(&class[0]), C.jint(len(class)), C.uintptr_t(flag)) {
		return errors.New("this JVM has no way to compile a method again")
	}
	return nil
}

// whiteBoxClass is the class file of: final class NAME { private static native void registerNatives(); }
func whiteBoxClass(name string) []byte {
	const textTag, classTag, finalSuper, privateStaticNative = 1, 7, 0x30, 0x10a
	var out []byte
	add := func(numbers ...int) {
		for _, n := range numbers {
			out = binary.BigEndian.AppendUint16(out, uint16(n))
		}
	}
	add(0xcafe, 0xbabe, 0, 52, 7) // Java 8, with constants 1 to 6
	for _, text := range []string{name, "java/lang/Object", "registerNatives", "()V"} {
		out = append(out, textTag)
		add(len(text))
		out = append(out, text...)
	}
	out = append(out, classTag, 0, 1, classTag, 0, 2)
	add(finalSuper, 5, 6, 0, 0)          // no interfaces or fields
	add(1, privateStaticNative, 3, 4, 0) // one method
	add(0)                               // no attributes
	return out
}

// Recompile queues a method for the compiler that made its present code. That code runs until the new code is ready.
// It reports false if n is not the method's present code, or the JVM refuses.
func (e Env) Recompile(m HeldMethod, n hotspot.Nmethod) bool {
	return bool(C.jprof_whitebox_recompile(e.jni, C.uintptr_t(m.id), C.struct_jprof_nmethod{
		start: C.uintptr_t(n.Addr), installed: C.uintptr_t(n.InstalledAt), used: C.uintptr_t(n.UsedAt),
		compile_id: C.uintptr_t(n.CompileIDAt), level: C.uintptr_t(n.LevelAt), id: C.int32_t(n.CompileID),
	}))
}

// Deoptimize moves the frames of a method's long loops to the interpreter, from where the JVM compiles them again.
// It reports whether it found any code to invalidate.
func (e Env) Deoptimize(m HeldMethod) bool {
	return bool(C.jprof_whitebox_deoptimize(e.jni, C.uintptr_t(m.id)))
}
