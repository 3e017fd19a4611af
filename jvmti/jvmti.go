// Package jvmti is typed Go for the JVMTI and JNI calls that jprof makes, and the C callbacks through
// which the JVM reports threads, collections and stubs.
package jvmti

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../build/include
#include "calls.h"

#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	_ "jprof/internal/injvm/capture" // the callbacks write to its table
	"jprof/internal/injvm/shim"
	"jprof/internal/unwind/hotspot"
)

// Error is a JVMTI error number.
type Error int

func (e Error) Error() string { return fmt.Sprintf("JVMTI error %d", int(e)) }

func check(code C.jvmtiError) error {
	if code != C.JVMTI_ERROR_NONE {
		return Error(code)
	}
	return nil
}

// Env belongs to one attached thread, and so to a goroutine that is locked to its thread.
type Env struct{ jni *C.JNIEnv }

// Attach makes the calling thread a daemon thread of the JVM, which cannot keep it from exiting.
func Attach() (Env, error) {
	env := Env{C.jprof_attach()}
	shim.BlockSignals()
	if env.jni == nil {
		return env, errors.New("cannot attach a thread to the JVM")
	}
	return env, nil
}

// Detach undoes Attach.
func (Env) Detach() { C.jprof_detach() }

// Address is that of the thread's JNIEnv, which HotSpot keeps inside its JavaThread.
func (e Env) Address() uint64 { return uint64(uintptr(unsafe.Pointer(e.jni))) }

// WithLocalFrame frees the local references that do makes.
func (e Env) WithLocalFrame(do func()) {
	const capacity = 64 // more are allowed; this only keeps -Xcheck:jni quiet
	if C.jprof_PushLocalFrame(e.jni, capacity) == 0 {
		defer C.jprof_PopLocalFrame(e.jni, 0)
		do()
	}
}

// Library is an address inside the JVM's library.
func Library() uint64 { return uint64(C.jprof_vm_address()) }

// Symbol gives the address of a symbol that the JVM's library exports, or 0.
func Symbol(name string) uint64 { return shim.Symbol(Library(), name) }

// Version is the JDK's feature release. JDK 8 and older have JVMTI 1.
func (Env) Version() int {
	var version C.jint
	C.jprof_GetVersionNumber(&version)
	return max(int(version&C.JVMTI_VERSION_MASK_MAJOR>>C.JVMTI_VERSION_SHIFT_MAJOR), 8)
}

// Property is one of the VM's system properties, or "".
func (Env) Property(name string) string {
	var value *C.char
	C.jprof_GetSystemProperty(text(name), &value)
	return take(value)
}

// Capability is the position of a bit in jvmtiCapabilities. JDK 8's header lacks the later names.
type Capability uint

// The capabilities in use.
const (
	CanGetSourceFileName     Capability = 11
	CanGetLineNumbers        Capability = 12
	CanSuspend               Capability = 20
	CanGetThreadCPUTime      Capability = 23
	CanGenerateMonitorEvents Capability = 28
	CanGenerateGCEvents      Capability = 31
	CanSampleAllocations     Capability = 43
	CanSupportVirtualThreads Capability = 44
)

// Bits is a jvmtiCapabilities with only c.
func (c Capability) Bits() (bits [C.sizeof_jvmtiCapabilities / 8]uint64) {
	bits[c/64] = 1 << (c % 64)
	return bits
}

func (c Capability) set() *C.jvmtiCapabilities {
	bits := c.Bits()
	return (*C.jvmtiCapabilities)(unsafe.Pointer(&bits))
}

// Take adds a capability. It fails if another agent holds one that only one may have.
func (Env) Take(c Capability) error { return check(C.jprof_AddCapabilities(c.set())) }

// Release gives a capability back.
func (Env) Release(c Capability) { C.jprof_RelinquishCapabilities(c.set()) }

// Listen turns on the events of threads, collections and generated code.
func (e Env) Listen() error {
	err := e.Take(CanGenerateGCEvents)
	for _, event := range []C.jvmtiEvent{
		C.JVMTI_EVENT_THREAD_END, C.JVMTI_EVENT_THREAD_START, C.JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
		C.JVMTI_EVENT_GARBAGE_COLLECTION_START, C.JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
	} {
		err = errors.Join(err, check(C.jprof_SetEventNotificationMode(C.JVMTI_ENABLE, event)))
	}
	return errors.Join(err, check(C.jprof_GenerateEvents(C.JVMTI_EVENT_DYNAMIC_CODE_GENERATED)))
}

// Stubs follows the routines that the VM generates.
type Stubs struct{ seen *C.struct_jprof_stub }

// New returns those that have come since the last call. Any goroutine may call it.
func (s *Stubs) New() []hotspot.Stub {
	var stubs []hotspot.Stub
	head := C.jprof_stubs()
	for stub := head; stub != s.seen; stub = stub.next {
		name := (*C.char)(unsafe.Add(unsafe.Pointer(stub), C.sizeof_struct_jprof_stub))
		stubs = append(stubs, hotspot.Stub{Name: C.GoString(name), Start: uint64(stub.start), End: uint64(stub.end)})
	}
	s.seen = head
	return stubs
}

// FieldID implements hotspot.Classes.
func (e Env) FieldID(class, name, descriptor string) (uint64, error) {
	return e.memberID(false, class, name, descriptor)
}

// MethodID implements hotspot.Classes.
func (e Env) MethodID(class, name, descriptor string) (uint64, error) {
	return e.memberID(true, class, name, descriptor)
}

func (e Env) memberID(method bool, class, name, descriptor string) (uint64, error) {
	id := C.jprof_member_id(e.jni, C.bool(method), text(class), text(name), text(descriptor))
	if id == 0 {
		return 0, fmt.Errorf("%s has no member %s", class, name)
	}
	return uint64(id), nil
}

// text is s for a C function that does not keep it.
func text(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))) }

// take copies and frees a string that JVMTI has allocated.
func take(s *C.char) string {
	defer free(s)
	return C.GoString(s)
}

func free[T any](p *T) { C.jprof_Deallocate(unsafe.Pointer(p)) }
