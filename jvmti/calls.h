// Go cannot call through a C function pointer, so each JVMTI and JNI function in use has a wrapper.
#ifndef JPROF_JVMTI_CALLS_H
#define JPROF_JVMTI_CALLS_H

#include <jvmti.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern JavaVM *jprof_vm;
extern jvmtiEnv *jprof_jvmti;

// Gets the environment, once, and sets its callbacks.
bool jprof_jvmti_open(JavaVM *vm, jvmtiEventVMInit on_init, jvmtiEventVMDeath on_death);

// Reads Thread.tid, which no subclass can override.
jlong jprof_java_id(JNIEnv *env, jthread thread);

// A routine that the VM has generated. The list only grows, at its head.
struct jprof_stub {
    const struct jprof_stub *next;
    uintptr_t start, end;
    char name[];
};

const struct jprof_stub *jprof_stubs(void);

#define JPROF_LIST(...) __VA_ARGS__
#define JPROF_JVMTI(name, parameters, arguments)                                                                       \
    static inline jvmtiError jprof_##name parameters {                                                                 \
        return (*jprof_jvmti)->name(jprof_jvmti, JPROF_LIST arguments);                                                \
    }
#define JPROF_JNI(type, name, parameters, arguments)                                                                   \
    static inline type jprof_##name(JNIEnv *env, JPROF_LIST parameters) {                                              \
        return (*env)->name(env, JPROF_LIST arguments);                                                                \
    }

// clang-format off
JPROF_JVMTI(AddCapabilities, (const jvmtiCapabilities *c), (c))
JPROF_JVMTI(RelinquishCapabilities, (const jvmtiCapabilities *c), (c))
JPROF_JVMTI(SetEventNotificationMode, (jvmtiEventMode mode, jvmtiEvent event), (mode, event, NULL))
JPROF_JVMTI(GenerateEvents, (jvmtiEvent event), (event))
JPROF_JVMTI(Deallocate, (void *memory), (memory))
JPROF_JVMTI(GetVersionNumber, (jint *version), (version))
JPROF_JVMTI(GetSystemProperty, (const char *name, char **value), (name, value))
JPROF_JVMTI(GetExtensionFunctions, (jint *count, jvmtiExtensionFunctionInfo **functions), (count, functions))
JPROF_JVMTI(GetCurrentThread, (jthread *thread), (thread))
JPROF_JVMTI(GetAllThreads, (jint *count, jthread **threads), (count, threads))
JPROF_JVMTI(GetThreadInfo, (jthread thread, jvmtiThreadInfo *info), (thread, info))
JPROF_JVMTI(GetThreadCpuTime, (jthread thread, jlong *time), (thread, time))
JPROF_JVMTI(SuspendThread, (jthread thread), (thread))
JPROF_JVMTI(ResumeThread, (jthread thread), (thread))
JPROF_JVMTI(GetStackTrace, (jthread thread, jint most, jvmtiFrameInfo *frames, jint *count), (thread, 0, most, frames, count))
JPROF_JVMTI(GetThreadListStackTraces, (jint count, const jthread *threads, jint most, jvmtiStackInfo **stacks), (count, threads, most, stacks))
JPROF_JVMTI(GetAllStackTraces, (jint most, jvmtiStackInfo **stacks, jint *count), (most, stacks, count))
JPROF_JVMTI(GetMethodName, (uintptr_t method, char **name, char **descriptor), ((jmethodID)method, name, descriptor, NULL))
JPROF_JVMTI(GetMethodDeclaringClass, (uintptr_t method, jclass *holder), ((jmethodID)method, holder))
JPROF_JVMTI(GetLineNumberTable, (uintptr_t method, jint *count, jvmtiLineNumberEntry **rows), ((jmethodID)method, count, rows))
JPROF_JVMTI(GetClassSignature, (jclass holder, char **signature), (holder, signature, NULL))
JPROF_JVMTI(GetLoadedClasses, (jint *count, jclass **classes), (count, classes))
JPROF_JVMTI(GetClassMethods, (jclass holder, jint *count, jmethodID **methods), (holder, count, methods))
JPROF_JVMTI(GetSourceFileName, (jclass holder, char **name), (holder, name))

JPROF_JNI(jclass, FindClass, (const char *name), (name))
JPROF_JNI(jobject, NewGlobalRef, (jobject object), (object))
JPROF_JNI(jobject, NewWeakGlobalRef, (jobject object), (object))
JPROF_JNI(jobject, NewLocalRef, (jobject object), (object))
JPROF_JNI(void, DeleteGlobalRef, (jobject object), (object))
JPROF_JNI(void, DeleteLocalRef, (jobject object), (object))
JPROF_JNI(jboolean, IsSameObject, (jobject a, jobject b), (a, b))
JPROF_JNI(jint, PushLocalFrame, (jint capacity), (capacity))
JPROF_JNI(jobject, PopLocalFrame, (jobject result), (result))
JPROF_JNI(jlong, GetLongField, (jobject object, uintptr_t field), (object, (jfieldID)field))
// clang-format on

static inline void jprof_clear_exception(JNIEnv *env) {
    (*env)->ExceptionClear(env);
}

// A field's id is a small number, which Go must not take for a pointer. Failure leaves no exception.
static inline uintptr_t jprof_member_id(JNIEnv *env, bool method, const char *holder, const char *name,
                                        const char *descriptor) {
    jclass found = jprof_FindClass(env, holder);
    uintptr_t id = found == NULL ? 0
                   : method      ? (uintptr_t)(*env)->GetMethodID(env, found, name, descriptor)
                                 : (uintptr_t)(*env)->GetFieldID(env, found, name, descriptor);
    (*env)->ExceptionClear(env);
    return id;
}

static inline JNIEnv *jprof_attach(void) {
    JNIEnv *env = NULL;
    JavaVMAttachArgs args = {.version = JNI_VERSION_1_6, .name = "jprof"};
    return (*jprof_vm)->AttachCurrentThreadAsDaemon(jprof_vm, (void **)&env, &args) == JNI_OK ? env : NULL;
}

static inline void jprof_detach(void) {
    (*jprof_vm)->DetachCurrentThread(jprof_vm);
}

// An address inside the JVM's library.
static inline uintptr_t jprof_vm_address(void) {
    return (uintptr_t)(*jprof_vm)->GetEnv;
}

static inline jthread jprof_mounted_thread(jvmtiExtensionFunction get, jthread carrier) {
    jthread mounted = NULL;
    return get(jprof_jvmti, carrier, &mounted) == JVMTI_ERROR_NONE ? mounted : NULL;
}

#endif
