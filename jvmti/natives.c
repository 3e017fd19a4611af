#include "natives.h"

#include <string.h>

void jprof_copy_table(JNIEnv *env, struct jprof_jni_table *copy) {
    copy->original = *env;
    memcpy(copy->slots, *env, sizeof copy->slots);
    *env = &copy->functions;
}

static const struct jprof_jni_table *copy_in(JNIEnv *env) {
    return (const struct jprof_jni_table *)*env;
}

void jprof_restore_table(JNIEnv *env) {
    *env = copy_in(env)->original;
}

static jint JNICALL instead_of_binding(JNIEnv *env, jclass holder, const JNINativeMethod *methods, jint count) {
    (void)holder;
    for (jint i = 0; i < count; i++) {
        copy_in(env)->on_native(&methods[i]);
    }
    return JNI_OK;
}

void jprof_list_natives(JNIEnv *env, jclass holder, void (*each)(const JNINativeMethod *method)) {
    jmethodID method = holder != NULL ? (*env)->GetStaticMethodID(env, holder, "registerNatives", "()V") : NULL;
    if (method != NULL) {
        struct jprof_jni_table copy = {.on_native = each};
        jprof_copy_table(env, &copy);
        copy.functions.RegisterNatives = instead_of_binding;
        (*env)->CallStaticVoidMethod(env, holder, method);
        jprof_restore_table(env);
    }
    (*env)->ExceptionClear(env);
}

bool jprof_is_native(const JNINativeMethod *method, const char *name, const char *descriptor) {
    return strcmp(method->name, name) == 0 && strcmp(method->signature, descriptor) == 0;
}
