package jvmti

// #include "calls.h"
import "C"

import (
	"slices"
	"time"
	"unsafe"

	"jprof/internal/unwind/frames"
)

// Thread is a JNI reference to a java.lang.Thread.
type Thread uintptr

// CurrentThread is the calling thread.
func (Env) CurrentThread() Thread {
	var t C.jthread
	C.jprof_GetCurrentThread(&t)
	return Thread(t)
}

// OtherThreads lists the live platform threads that an agent may see, without the calling one.
func (e Env) OtherThreads() ([]Thread, error) {
	var count C.jint
	var list *C.jthread
	if err := check(C.jprof_GetAllThreads(&count, &list)); err != nil {
		return nil, err
	}
	defer free(list)
	self := e.CurrentThread()
	threads := slices.Clone(unsafe.Slice((*Thread)(unsafe.Pointer(list)), count))
	return slices.DeleteFunc(threads, func(t Thread) bool { return e.Same(t, self) }), nil
}

// Same reports whether two references are to one thread.
func (e Env) Same(a, b Thread) bool {
	return C.jprof_IsSameObject(e.jni, C.jobject(a), C.jobject(b)) != 0
}

// Keep makes a global reference.
func (e Env) Keep(t Thread) Thread { return Thread(C.jprof_NewGlobalRef(e.jni, C.jobject(t))) }

// Drop deletes a global reference.
func (e Env) Drop(t Thread) { C.jprof_DeleteGlobalRef(e.jni, C.jobject(t)) }

// Name is the thread's present name.
func (e Env) Name(t Thread) string {
	var info C.jvmtiThreadInfo
	C.jprof_GetThreadInfo(C.jthread(t), &info)
	C.jprof_DeleteLocalRef(e.jni, info.thread_group)
	C.jprof_DeleteLocalRef(e.jni, info.context_class_loader)
	return frames.Text(take(info.name))
}

// CPU reads the thread's CPU clock. It needs CanGetThreadCPUTime.
func (Env) CPU(t Thread) (time.Duration, error) {
	var nanoseconds C.jlong
	err := check(C.jprof_GetThreadCpuTime(C.jthread(t), &nanoseconds))
	return time.Duration(nanoseconds), err
}

// Long reads a long field of the thread.
func (e Env) Long(t Thread, field uint64) uint64 {
	return uint64(C.jprof_GetLongField(e.jni, C.jobject(t), C.uintptr_t(field)))
}

// ID is the thread's id in Java.
func (e Env) ID(t Thread) uint64 { return uint64(C.jprof_java_id(e.jni, C.jthread(t))) }

// Mounts finds the virtual thread that a carrier is running.
type Mounts struct{ get C.jvmtiExtensionFunction }

// Mounts takes CanSupportVirtualThreads. On a JVM without them, the result finds none.
func (e Env) Mounts() Mounts {
	var m Mounts
	var count C.jint
	var list *C.jvmtiExtensionFunctionInfo
	if e.Version() < 21 || e.Take(CanSupportVirtualThreads) != nil || check(C.jprof_GetExtensionFunctions(&count, &list)) != nil {
		return m
	}
	for _, f := range unsafe.Slice(list, count) {
		if take(f.id) == "com.sun.hotspot.functions.GetVirtualThread" {
			m.get = f._func
		}
		for _, parameter := range unsafe.Slice(f.params, f.param_count) {
			free(parameter.name)
		}
		free(f.short_description)
		free(f.params)
		free(f.errors)
	}
	free(list)
	return m
}

// On returns the virtual thread that is mounted on carrier, or 0.
func (m Mounts) On(carrier Thread) Thread {
	if m.get == nil {
		return 0
	}
	return Thread(C.jprof_mounted_thread(m.get, C.jthread(carrier)))
}
