// Three functions of HotSpot's WhiteBox interface, which is the only way to have one method compiled again.
#ifndef JPROF_JVMTI_WHITEBOX_H
#define JPROF_JVMTI_WHITEBOX_H

#include "calls.h"

// Defines a class whose one method is WhiteBox's registerNatives, and calls that to learn where the functions are.
// flag is the VM's WhiteBoxAPI, which is on during that call.
bool jprof_whitebox_open(JNIEnv *env, const void *class_file, jint size, uintptr_t flag);

// A compiled method, by the addresses of its parts.
struct jprof_nmethod {
    uintptr_t start;
    uintptr_t installed;  // Method::_code
    uintptr_t used;       // HeapBlock::Header::_used
    uintptr_t compile_id; // nmethod::_compile_id, which must equal id
    uintptr_t level;      // the low byte of nmethod::_comp_level
    int32_t id;
};

// The caller of these two holds a reference to the method's class.

// Queues a compilation at the tier of the present code, which runs on until the new code replaces it.
bool jprof_whitebox_recompile(JNIEnv *env, uintptr_t method, struct jprof_nmethod code);
// Invalidates the method's OSR code, and any code that HotSpot has recorded to depend on the method. Frames of
// that code continue in the interpreter.
bool jprof_whitebox_deoptimize(JNIEnv *env, uintptr_t method);

#endif
