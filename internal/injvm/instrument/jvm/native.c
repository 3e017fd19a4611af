#include "trace.h"

#include <sys/mman.h>
#include <time.h>

_Static_assert(offsetof(struct jprof_shared, overflowed) == 64 && offsetof(struct jprof_shared, contexts) == 128 &&
                   sizeof(struct jprof_context) == 256 && offsetof(struct jprof_context, pending) == 64 &&
                   sizeof(struct jprof_object) == 32,
               "JprofProbe.java knows these");

_Alignas(64) struct jprof_shared jprof_shared;
jvmtiEnv *jprof_trace_env;

bool jprof_trace_at_launch(void) {
    jvmtiPhase phase = JVMTI_PHASE_LIVE;
    (*jprof_jvmti)->GetPhase(jprof_jvmti, &phase);
    return phase == JVMTI_PHASE_ONLOAD;
}

uintptr_t jprof_trace_reserve(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? 0 : (uintptr_t)memory;
}

bool jprof_trace_running(void) {
    return __atomic_load_n(&jprof_shared.state, __ATOMIC_RELAXED) == JPROF_TRACING && !jprof_go_dead;
}

void jprof_trace_end(enum jprof_trace_state why) {
    __sync_bool_compare_and_swap(&jprof_shared.state, JPROF_TRACING, why);
    jprof_trace_wake();
}

// It counts waits instead of reading a clock, so a process that was suspended for a while does not time out.
void jprof_trace_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int *waited_ms) {
    enum {
        POLL_MS = 20
    };
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += POLL_MS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000L;
    until.tv_nsec %= 1000000000L;
    if (pthread_cond_timedwait(condition, mutex, &until) != 0 && (*waited_ms += POLL_MS) > jprof_shared.timeout_ms) {
        jprof_trace_end(JPROF_TRACE_STALLED);
    }
}

// The JVM finds this one by its name. It warns if the others are bound from anywhere but their own class.
JNIEXPORT jlong JNICALL Java_java_lang_JprofProbe_shared(JNIEnv *env, jclass probe) {
    static const JNINativeMethod natives[] = {
        {"attach", "(Ljava/lang/Thread;J)J", jprof_probe_attach},
        {"room", "(J)J", jprof_probe_room},
        {"register", "(Ljava/lang/Object;I)I", jprof_probe_register},
        {"object", "(I)Ljava/lang/Object;", jprof_probe_object},
        {"tag", "(Ljava/lang/Object;I)I", jprof_probe_tag},
    };
    (*env)->RegisterNatives(env, probe, natives, sizeof natives / sizeof *natives);
    jprof_shared.misses_fields = jprof_shared.watches_fields && !jprof_watch_fields(env);
    return (jlong)&jprof_shared;
}

static const char *define(JNIEnv *env, const char *name, const void *bytes, jint size) {
    // HotSpot's id of an instance field is its offset, above two bits of flags.
    jprof_shared.thread_id = (int64_t)jprof_member_id(env, false, "java/lang/Thread", "tid", "J") >> 2;
    if (jprof_shared.thread_id == 0) {
        return "this JVM's threads have no id where HotSpot's do";
    }
    jclass probe = (*env)->DefineClass(env, name, NULL, bytes, size);
    if (probe == NULL || (*env)->GetStaticMethodID(env, probe, "enter", "(I)J") == NULL) { // which initializes it
        (*env)->ExceptionDescribe(env);
        return "this JVM refuses the class of the probes";
    }
    return NULL;
}

const char *jprof_trace_open(JNIEnv *env, const char *name, const void *probe, jint size) {
    bool shadowed = jprof_shared.shadow != 0, tagged = jprof_shared.identifies && !shadowed;
    jvmtiCapabilities wanted = {
        .can_retransform_classes = 1,
        .can_generate_garbage_collection_events = 1,
        .can_tag_objects = tagged,
        .can_generate_object_free_events = tagged,
    };
    jvmtiEventCallbacks callbacks = {
        .ClassFileLoadHook = jprof_on_class,
        .GarbageCollectionStart = jprof_on_moves_begin,
        .GarbageCollectionFinish = jprof_on_moves_end,
        .ObjectFree = jprof_on_object_free,
    };
    if ((*jprof_vm)->GetEnv(jprof_vm, (void **)&jprof_trace_env, JVMTI_VERSION_1_2) != JNI_OK) {
        return "this JVM gives no second JVMTI environment";
    }
    jvmtiEnv *jvmti = jprof_trace_env;
    if ((*jvmti)->AddCapabilities(jvmti, &wanted) || (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
        (shadowed &&
         (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL)) ||
        (shadowed &&
         (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL)) ||
        (tagged && (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL))) {
        return "this JVM does not let agents rewrite classes and follow objects";
    }
    return define(env, name, probe, size);
}

const char *jprof_trace_hook(JNIEnv *env, bool built_in_too) {
    jvmtiEnv *jvmti = jprof_trace_env;
    jprof_find_loaders(env, built_in_too);
    if ((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL)) {
        return "this JVM does not show agents its classes";
    }
    jprof_rewrite_loaded(env);
    return NULL;
}
