// Reflection, serialization, VarHandles, method handles and Unsafe all ask the JVM for a field's offset before they
// touch it, and JNI asks for its id. The functions that answer are wrapped here, so the accesses themselves cost
// nothing.
#include "trace.h"

#include "../../../../jvmti/natives.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct jprof_field *_Atomic looked_up;

struct jprof_field *jprof_take_fields(void) {
    return atomic_exchange(&looked_up, NULL);
}

// Some libraries look a field up for every access.
static bool is_new(const char *text) {
    static _Atomic uint64_t recent[1024];
    uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (; *text != '\0'; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    }
    return atomic_exchange(&recent[hash % (sizeof recent / sizeof *recent)], hash) != hash;
}

static void note(jclass holder, const char *name) {
    char *signature = NULL;
    if (!jprof_trace_running() || jprof_GetClassSignature(holder, &signature) != JVMTI_ERROR_NONE) {
        return;
    }
    size_t size = strlen(signature) + strlen(name) + 2;
    struct jprof_field *field = malloc(sizeof *field + size);
    if (field == NULL) {
        jprof_trace_end(JPROF_TRACE_FULL);
    } else if (snprintf(field->text, size, "%s.%s", signature, name) > 0 && is_new(field->text)) {
        field->next = looked_up;
        while (!atomic_compare_exchange_weak(&looked_up, &field->next, field)) {
        }
    } else {
        free(field);
    }
    jprof_Deallocate(signature);
}

static void note_string(JNIEnv *env, jclass holder, jstring name) {
    const char *text = holder != NULL && name != NULL ? (*env)->GetStringUTFChars(env, name, NULL) : NULL;
    if (text != NULL) {
        note(holder, text);
        (*env)->ReleaseStringUTFChars(env, name, text);
    }
}

// Field and MemberName both keep their class and their name.
static struct member_ids {
    jfieldID holder, name;
} field_ids, member_name_ids;

static bool find_ids(JNIEnv *env, const char *class, struct member_ids *ids) {
    ids->holder = (jfieldID)jprof_member_id(env, false, class, "clazz", "Ljava/lang/Class;");
    ids->name = (jfieldID)jprof_member_id(env, false, class, "name", "Ljava/lang/String;");
    return ids->holder != NULL && ids->name != NULL;
}

static void note_member(JNIEnv *env, jobject member, struct member_ids ids) {
    if (member != NULL) {
        jobject holder = (*env)->GetObjectField(env, member, ids.holder);
        jobject name = (*env)->GetObjectField(env, member, ids.name);
        note_string(env, holder, name);
        jprof_DeleteLocalRef(env, holder);
        jprof_DeleteLocalRef(env, name);
    }
}

// The natives of Unsafe and MethodHandleNatives.

typedef jlong(JNICALL *offset_function)(JNIEnv *env, jobject self, jobject member);
static offset_function unsafe_instance, unsafe_static, handle_instance, handle_static;
static jlong(JNICALL *unsafe_named)(JNIEnv *env, jobject self, jclass holder, jstring name);

static jlong JNICALL on_unsafe_instance(JNIEnv *env, jobject self, jobject field) {
    note_member(env, field, field_ids);
    return unsafe_instance(env, self, field);
}

static jlong JNICALL on_unsafe_static(JNIEnv *env, jobject self, jobject field) {
    note_member(env, field, field_ids);
    return unsafe_static(env, self, field);
}

static jlong JNICALL on_unsafe_named(JNIEnv *env, jobject self, jclass holder, jstring name) {
    note_string(env, holder, name);
    return unsafe_named(env, self, holder, name);
}

static jlong JNICALL on_handle_instance(JNIEnv *env, jobject self, jobject member) {
    note_member(env, member, member_name_ids);
    return handle_instance(env, self, member);
}

static jlong JNICALL on_handle_static(JNIEnv *env, jobject self, jobject member) {
    note_member(env, member, member_name_ids);
    return handle_static(env, self, member);
}

#define OF_FIELD "(Ljava/lang/reflect/Field;)J"
#define OF_MEMBER "(Ljava/lang/invoke/MemberName;)J"

static const struct {
    JNINativeMethod wrapper;
    void *original; // where the JVM's function is kept
} natives[] = {
    {{"objectFieldOffset", OF_FIELD, on_unsafe_instance}, &unsafe_instance}, // JDK 8
    {{"staticFieldOffset", OF_FIELD, on_unsafe_static}, &unsafe_static},     // JDK 8
    {{"objectFieldOffset0", OF_FIELD, on_unsafe_instance}, &unsafe_instance},
    {{"staticFieldOffset0", OF_FIELD, on_unsafe_static}, &unsafe_static},
    {{"objectFieldOffset1", "(Ljava/lang/Class;Ljava/lang/String;)J", on_unsafe_named}, &unsafe_named},
    {{"objectFieldOffset", OF_MEMBER, on_handle_instance}, &handle_instance},
    {{"staticFieldOffset", OF_MEMBER, on_handle_static}, &handle_static},
};

static JNINativeMethod wrappers[sizeof natives / sizeof *natives];
static jint wrapper_count;

static void note_native(const JNINativeMethod *method) {
    for (size_t i = 0; i < sizeof natives / sizeof *natives; i++) {
        if (jprof_is_native(method, natives[i].wrapper.name, natives[i].wrapper.signature) &&
            wrapper_count < (jint)(sizeof wrappers / sizeof *wrappers)) {
            memcpy(natives[i].original, &method->fnPtr, sizeof method->fnPtr);
            wrappers[wrapper_count++] = natives[i].wrapper;
        }
    }
}

static bool wrap_natives(JNIEnv *env, const char *name) {
    jclass holder = jprof_FindClass(env, name);
    wrapper_count = 0;
    jprof_list_natives(env, holder, note_native);
    bool wrapped = wrapper_count >= 2 && (*env)->RegisterNatives(env, holder, wrappers, wrapper_count) == JNI_OK;
    (*env)->ExceptionClear(env);
    return wrapped;
}

// The functions of JNI.

typedef jfieldID(JNICALL *id_function)(JNIEnv *env, jclass holder, const char *name, const char *descriptor);
static id_function jni_instance, jni_static;
static jfieldID(JNICALL *jni_reflected)(JNIEnv *env, jobject field);

static jfieldID noted(jfieldID id, jclass holder, const char *name) {
    if (id != NULL) {
        note(holder, name);
    }
    return id;
}

static jfieldID JNICALL on_jni_instance(JNIEnv *env, jclass holder, const char *name, const char *descriptor) {
    return noted(jni_instance(env, holder, name, descriptor), holder, name);
}

static jfieldID JNICALL on_jni_static(JNIEnv *env, jclass holder, const char *name, const char *descriptor) {
    return noted(jni_static(env, holder, name, descriptor), holder, name);
}

static jfieldID JNICALL on_jni_reflected(JNIEnv *env, jobject field) {
    note_member(env, field, field_ids);
    return jni_reflected(env, field);
}

static bool wrap_jni(void) {
    jvmtiEnv *jvmti = jprof_trace_env;
    jniNativeInterface *table = NULL;
    if ((*jvmti)->GetJNIFunctionTable(jvmti, &table) != JVMTI_ERROR_NONE) {
        return false;
    }
    jni_instance = table->GetFieldID;
    jni_static = table->GetStaticFieldID;
    jni_reflected = table->FromReflectedField;
    table->GetFieldID = on_jni_instance;
    table->GetStaticFieldID = on_jni_static;
    table->FromReflectedField = on_jni_reflected;
    bool wrapped = (*jvmti)->SetJNIFunctionTable(jvmti, table) == JVMTI_ERROR_NONE;
    jprof_Deallocate(table);
    return wrapped;
}

bool jprof_watch_fields(JNIEnv *env) {
    return find_ids(env, "java/lang/reflect/Field", &field_ids) &&
           find_ids(env, "java/lang/invoke/MemberName", &member_name_ids) &&
           (wrap_natives(env, "jdk/internal/misc/Unsafe") || wrap_natives(env, "sun/misc/Unsafe")) &&
           wrap_natives(env, "java/lang/invoke/MethodHandleNatives") && wrap_jni();
}
