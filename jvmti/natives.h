// HotSpot's own native methods reach JNI through the calling thread's JNIEnv. A thread that swaps its function table
// for a copy can therefore answer some of those calls itself, without any other thread noticing.
#ifndef JPROF_JVMTI_NATIVES_H
#define JPROF_JVMTI_NATIVES_H

#include <jni.h>
#include <stdbool.h>

struct jprof_jni_table {
    union {
        struct JNINativeInterface_ functions;
        void *slots[236]; // as in JDK 25; the running JDK's table may be longer than the one in the header
    };
    JNIEnv original;
    void (*on_native)(const JNINativeMethod *method);
};

// Makes the thread use a copy of its table, until jprof_restore_table.
void jprof_copy_table(JNIEnv *env, struct jprof_jni_table *copy);
void jprof_restore_table(JNIEnv *env);

// Calls a class's static registerNatives, and passes each method to each instead of binding it. Leaves no exception.
void jprof_list_natives(JNIEnv *env, jclass holder, void (*each)(const JNINativeMethod *method));
bool jprof_is_native(const JNINativeMethod *method, const char *name, const char *descriptor);

#endif
