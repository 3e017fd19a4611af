package jvmti

// #include "calls.h"
import "C"

import (
	"unsafe"
)

// WeakClass refers to a class without keeping it loaded.
type WeakClass uintptr

// FindClasses calls wanted with the signature of each loaded class. If that gives a function, it gets the class.
func (e Env) FindClasses(wanted func(signature string) func(WeakClass)) error {
	const mostLocalReferences = 1<<16 - 1 // more are allowed; this only keeps -Xcheck:jni quiet
	if C.jprof_PushLocalFrame(e.jni, mostLocalReferences) != 0 {
		C.jprof_clear_exception(e.jni)
		return Error(C.JVMTI_ERROR_OUT_OF_MEMORY)
	}
	defer C.jprof_PopLocalFrame(e.jni, 0)
	var count C.jint
	var classes *C.jclass
	if err := check(C.jprof_GetLoadedClasses(&count, &classes)); err != nil {
		return err
	}
	defer free(classes)
	for _, class := range unsafe.Slice(classes, count) {
		var signature *C.char
		C.jprof_GetClassSignature(class, &signature)
		if found := wanted(take(signature)); found != nil {
			found(WeakClass(C.jprof_NewWeakGlobalRef(e.jni, C.jobject(class))))
			C.jprof_clear_exception(e.jni)
		}
	}
	return nil
}

// HeldMethod is a method whose class cannot be unloaded.
type HeldMethod struct{ id uintptr }

// WithMethod calls do if the class is still loaded, and has the method whose HotSpot Method is at addr. It reports
// whether it did.
func (e Env) WithMethod(weak WeakClass, addr uint64, do func(HeldMethod)) (found bool) {
	class := C.jprof_NewLocalRef(e.jni, C.jobject(weak))
	if class == 0 {
		return false
	}
	defer C.jprof_DeleteLocalRef(e.jni, class)
	var count C.jint
	var methods *C.jmethodID
	if C.jprof_GetClassMethods(C.jclass(class), &count, &methods) != C.JVMTI_ERROR_NONE {
		return false
	}
	defer free(methods)
	for _, id := range unsafe.Slice((*uintptr)(unsafe.Pointer(methods)), count) {
		// Up to JDK 25, an id is the address of a word that holds the Method's.
		if id != 0 && *(*uint64)(unsafe.Add(nil, id)) == addr {
			do(HeldMethod{id})
			return true
		}
	}
	return false
}
