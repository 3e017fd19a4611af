// WhiteBox is in every build of HotSpot, but its Java half is not. A copy of the calling thread's JNI table stands in
// for that half.
#include "whitebox.h"

#include "natives.h"

static jboolean (*is_compilable)(JNIEnv *env, jobject whitebox, jobject method, jint level, jboolean osr);
static jboolean (*enqueue)(JNIEnv *env, jobject whitebox, jobject method, jint level, jint bci);
static jint (*deoptimize)(JNIEnv *env, jobject whitebox, jobject method, jboolean osr);

static void note_function(const JNINativeMethod *m) {
    if (jprof_is_native(m, "isMethodCompilable", "(Ljava/lang/reflect/Executable;IZ)Z") ||
        jprof_is_native(m, "isMethodCompilable0", "(Ljava/lang/reflect/Executable;IZ)Z")) {
        is_compilable = m->fnPtr;
    } else if (jprof_is_native(m, "enqueueMethodForCompilation0", "(Ljava/lang/reflect/Executable;II)Z")) {
        enqueue = m->fnPtr;
    } else if (jprof_is_native(m, "deoptimizeMethod", "(Ljava/lang/reflect/Executable;Z)I") ||
               jprof_is_native(m, "deoptimizeMethod0", "(Ljava/lang/reflect/Executable;Z)I")) {
        deoptimize = m->fnPtr;
    }
}

bool jprof_whitebox_open(JNIEnv *env, const void *class_file, jint size, uintptr_t flag) {
    jclass whitebox = (*env)->DefineClass(env, NULL, NULL, class_file, size);
    *(volatile bool *)flag = true;
    jprof_list_natives(env, whitebox, note_function);
    *(volatile bool *)flag = false;
    return is_compilable != NULL && enqueue != NULL && deoptimize != NULL;
}

// Takes the place of FromReflectedMethod, which each function calls first. Making a real Executable would load the
// classes of the method's parameters.
static jmethodID JNICALL unwrap(JNIEnv *env, jobject method) {
    jprof_restore_table(env);
    return (jmethodID)method;
}

// Passes a jmethodID as the Executable of the next call. Only one thread calls into this file.
static jobject wrap(JNIEnv *env, uintptr_t method) {
    static struct jprof_jni_table copy;
    jprof_copy_table(env, &copy);
    copy.functions.FromReflectedMethod = unwrap;
    return (jobject)method;
}

static bool exists(struct jprof_nmethod code) {
    return *(volatile bool *)code.used && *(volatile int32_t *)code.compile_id == code.id;
}

static bool change_level(struct jprof_nmethod code, int8_t from, int8_t to) {
    return exists(code) && __sync_bool_compare_and_swap((int8_t *)code.level, from, to);
}

// HotSpot drops a request for the tier that a method's code already has. So for the length of the call, the code
// claims another tier. The worst that the compilation policy can conclude from that claim is to ask for tier 4.
bool jprof_whitebox_recompile(JNIEnv *env, uintptr_t method, struct jprof_nmethod code) {
    enum {
        FIRST_TIER = 1,
        LAST_TIER = 4,
        NORMAL_ENTRY = -1
    };
    int8_t level = *(volatile int8_t *)code.level, claimed = level == LAST_TIER ? LAST_TIER - 1 : LAST_TIER;
    // WhiteBox prints to the JVM's output when it is asked for what cannot be compiled.
    bool queued = level >= FIRST_TIER && level <= LAST_TIER &&
                  is_compilable(env, NULL, wrap(env, method), level, false) &&
                  *(volatile uintptr_t *)code.installed == code.start && change_level(code, level, claimed);
    if (queued) {
        queued = enqueue(env, NULL, wrap(env, method), level, NORMAL_ENTRY);
        change_level(code, claimed, level);
    }
    (*env)->ExceptionClear(env);
    return queued;
}

bool jprof_whitebox_deoptimize(JNIEnv *env, uintptr_t method) {
    return deoptimize(env, NULL, wrap(env, method), true) > 0;
}
