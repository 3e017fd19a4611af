#include "events.h"

#include <string.h>

jvmtiError jprof_set_alloc_interval(int32_t bytes) {
    enum {
        SET_HEAP_SAMPLING_INTERVAL = 156
    }; // the function's number, from 1
    jvmtiError(JNICALL * set)(jvmtiEnv *, jint) = ((void *const *)*jprof_events_env)[SET_HEAP_SAMPLING_INTERVAL - 1];
    jprof_events.alloc_interval = bytes;
    return set(jprof_events_env, bytes);
}

// The VM samples at exponentially distributed distances in the stream of allocated bytes. It does so
// where an allocation leaves its fast path, so objects that the compiler has removed stay removed.
void JNICALL jprof_on_allocation(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jclass type,
                                 jlong size) {
    (void)jvmti, (void)thread;
    int64_t interval = jprof_events.alloc_interval;
    int slot = jprof_own_slot();
    char *signature = NULL;
    if (slot < 0 || interval == 0 || jprof_GetClassSignature(type, &signature) != JVMTI_ERROR_NONE) {
        return;
    }
    struct jprof_charge charge = {
        .event = JPROF_ALLOC,
        .weight = size > interval ? size : interval, // only a lost sample keeps this rough one
        .actual = size,
        .allocated = jprof_allocated((uint16_t)slot),
        .ref = jprof_events.live ? (uintptr_t)(*env)->NewWeakGlobalRef(env, object) : 0,
    };
    struct jprof_detail detail = {signature, (uint32_t)strlen(signature)};
    if (!jprof_capture_other((uint16_t)slot, charge, &detail) && charge.ref != 0) {
        jprof_drop_weak(env, charge.ref);
    }
    jprof_Deallocate(signature);
}

uintptr_t jprof_new_garbage(JNIEnv *env) {
    jobject object = (*env)->NewByteArray(env, 0);
    jweak ref = object != NULL ? (*env)->NewWeakGlobalRef(env, object) : NULL;
    (*env)->ExceptionClear(env);
    jprof_DeleteLocalRef(env, object);
    return (uintptr_t)ref;
}

int64_t jprof_heap_used(JNIEnv *env) {
    jclass class = jprof_FindClass(env, "java/lang/Runtime");
    jmethodID get = class != NULL ? (*env)->GetStaticMethodID(env, class, "getRuntime", "()Ljava/lang/Runtime;") : NULL;
    jmethodID total = get != NULL ? (*env)->GetMethodID(env, class, "totalMemory", "()J") : NULL;
    jmethodID unused = total != NULL ? (*env)->GetMethodID(env, class, "freeMemory", "()J") : NULL;
    jobject runtime = unused != NULL ? (*env)->CallStaticObjectMethod(env, class, get) : NULL;
    jlong sizes[3] = {0};
    for (int i = 0; i < 3 && !(*env)->ExceptionCheck(env) && runtime != NULL; i++) {
        sizes[i] = (*env)->CallLongMethod(env, runtime, i == 1 ? unused : total);
    }
    bool failed = (*env)->ExceptionCheck(env) || runtime == NULL;
    (*env)->ExceptionClear(env);
    jprof_DeleteLocalRef(env, runtime);
    jprof_DeleteLocalRef(env, class);
    return failed || sizes[0] != sizes[2] ? -1 : sizes[0] - sizes[1];
}

// This test, unlike any use of the reference, does not keep the object alive.
bool jprof_is_collected(JNIEnv *env, uintptr_t ref) {
    return jprof_IsSameObject(env, (jobject)ref, NULL);
}

void jprof_drop_weak(JNIEnv *env, uintptr_t ref) {
    (*env)->DeleteWeakGlobalRef(env, (jweak)ref);
}
