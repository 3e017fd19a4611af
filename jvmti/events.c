// JVMTI's callbacks. They run on the JVM's threads, so they are C, and they never wait for Go.
#include "calls.h"

#include "../internal/injvm/capture/capture.h"
#include "../internal/injvm/shim/shim.h"

#include <stdlib.h>
#include <string.h>

JavaVM *jprof_vm;
jvmtiEnv *jprof_jvmti;

static const struct jprof_stub *_Atomic stubs;

jlong jprof_java_id(JNIEnv *env, jthread thread) {
    static _Atomic uintptr_t field;
    if (field == 0) {
        field = jprof_member_id(env, false, "java/lang/Thread", "tid", "J");
    }
    return field != 0 ? jprof_GetLongField(env, thread, field) : 0;
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti;
    const struct jprof_engine *engine = jprof_current_engine();
    jvmtiThreadInfo info = {0};
    if (engine == NULL || jprof_go_dead || jprof_on_go_thread()) {
        return;
    }
    jprof_GetThreadInfo(thread, &info);
    struct jprof_new_thread started = {
        .id = jprof_own_id(),
        .kind = JPROF_JAVA,
        .origin = JPROF_ATTACHED,
        .vm = jprof_layout.known ? (uintptr_t)env - jprof_layout.env : 0,
        .ref = engine->wants_references ? (uintptr_t)jprof_NewGlobalRef(env, thread) : 0,
        .java_id = (uint64_t)jprof_java_id(env, thread),
    };
    jprof_thread_add(started, info.name != NULL ? info.name : "");
    jprof_Deallocate(info.name);
}

// Runs even when Go is dead: the thread's JavaThread is about to be freed.
static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    if (!jprof_on_go_thread()) {
        jprof_thread_end();
    }
}

// This comes before the first call into a JNI library, which may start threads of its own.
static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jmethodID method, void *address,
                            void **replacement) {
    (void)jvmti, (void)env, (void)thread, (void)method, (void)address, (void)replacement;
    if (!jprof_go_dead) {
        jprof_follow_new_threads();
    }
}

static int64_t pause_began;

// A collection may free the code and the classes that waiting samples need.
static void JNICALL on_pause_start(jvmtiEnv *jvmti) {
    (void)jvmti;
    atomic_fetch_or(&jprof_pauses, 1);
    pause_began = jprof_now();
    for (uint32_t i = 0; i < jprof_rings.count; i++) {
        if (jprof_rings.ring[i].positions != 0) {
            jprof_wake();
        }
    }
}

static void JNICALL on_pause_end(jvmtiEnv *jvmti) {
    (void)jvmti;
    enum {
        SHORTEST_COLLECTION = 200 * 1000
    }; // marking the JDK's own objects takes several times as long
    jprof_collections += jprof_now() - pause_began < SHORTEST_COLLECTION ? 1 : 2;
    jprof_pauses = (jprof_pauses | 1) + 1;
}

static void JNICALL on_code(jvmtiEnv *jvmti, const char *name, const void *start, jint length) {
    (void)jvmti;
    // A program makes and frees the stubs of its foreign calls without end, and each is a blob with the same name.
    if (strstr(name, "upcall_stub") != NULL || strcmp(name, "nep_invoker_blob") == 0) {
        return;
    }
    size_t size = strlen(name) + 1;
    struct jprof_stub *stub = malloc(sizeof *stub + size);
    if (stub != NULL) {
        *stub = (struct jprof_stub){stubs, (uintptr_t)start, (uintptr_t)start + (uintptr_t)length};
        memcpy(stub->name, name, size);
        while (!atomic_compare_exchange_weak(&stubs, &stub->next, stub)) {
        }
    }
}

const struct jprof_stub *jprof_stubs(void) {
    return stubs;
}

bool jprof_jvmti_open(JavaVM *vm, jvmtiEventVMInit on_init, jvmtiEventVMDeath on_death) {
    if (jprof_jvmti != NULL) {
        return true;
    }
    jprof_vm = vm;
    jvmtiEventCallbacks callbacks = {
        .VMInit = on_init,
        .VMDeath = on_death,
        .ThreadStart = on_thread_start,
        .ThreadEnd = on_thread_end,
        .GarbageCollectionStart = on_pause_start,
        .GarbageCollectionFinish = on_pause_end,
        .DynamicCodeGenerated = on_code,
        .NativeMethodBind = on_bind,
    };
    jvmtiCapabilities capabilities = {.can_generate_native_method_bind_events = 1};
    return (*vm)->GetEnv(vm, (void **)&jprof_jvmti, JVMTI_VERSION_1_2) == JNI_OK &&
           (*jprof_jvmti)->SetEventCallbacks(jprof_jvmti, &callbacks, sizeof callbacks) == JVMTI_ERROR_NONE &&
           (*jprof_jvmti)->AddCapabilities(jprof_jvmti, &capabilities) == JVMTI_ERROR_NONE &&
           jprof_SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND) == JVMTI_ERROR_NONE &&
           jprof_SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_INIT) == JVMTI_ERROR_NONE &&
           jprof_SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH) == JVMTI_ERROR_NONE;
}
