#include "events.h"

#include <string.h>

// A thread also parks to wait for work, a latch or a future. These blockers are the locks.
static const char *const locks[] = {
    "Ljava/util/concurrent/locks/ReentrantLock$",
    "Ljava/util/concurrent/locks/ReentrantReadWriteLock$",
    "Ljava/util/concurrent/locks/StampedLock;",
    "Ljava/util/concurrent/Semaphore$",
};

static bool is_lock(const char *signature) {
    for (size_t i = 0; i < sizeof locks / sizeof *locks; i++) {
        if (strncmp(signature, locks[i], strlen(locks[i])) == 0) {
            return true;
        }
    }
    return false;
}

static void sample_wait(JNIEnv *env, jobject lock, bool monitor, int64_t waited, int64_t weight) {
    int slot = jprof_own_slot();
    jclass type = (*env)->GetObjectClass(env, lock);
    char *signature = NULL;
    if (slot >= 0 && jprof_GetClassSignature(type, &signature) == JVMTI_ERROR_NONE && (monitor || is_lock(signature))) {
        // A blocker is the inner class that implements its lock.
        struct jprof_detail detail = {signature, (uint32_t)(monitor ? strlen(signature) : strcspn(signature, "$"))};
        jprof_capture_other((uint16_t)slot,
                            (struct jprof_charge){.event = JPROF_LOCK, .weight = weight, .actual = waited}, &detail);
    }
    jprof_Deallocate(signature);
    jprof_DeleteLocalRef(env, type);
}

// LockSupport clears the blocker only after the park, so the many short waits that are not drawn cost
// no more than reading the clock.
void jprof_after_park(JNIEnv *env, int64_t waited) {
    int64_t weight = jprof_events.lock ? jprof_draw(waited, jprof_events.lock_interval) : 0;
    jthread thread;
    if (weight == 0 || (*jprof_events_env)->GetCurrentThread(jprof_events_env, &thread) != JVMTI_ERROR_NONE) {
        return;
    }
    jobject blocker = (*env)->GetObjectField(env, thread, (jfieldID)jprof_events.blocker);
    if (blocker != NULL) {
        sample_wait(env, blocker, false, waited, weight);
    }
}

// JVMTI has no event for a park, so this takes the native method's place, and stays after a recording.
static void JNICALL park(JNIEnv *env, jobject unsafe, jboolean absolute, jlong time) {
    int64_t start = jprof_events.lock ? jprof_now() : 0;
    ((void(JNICALL *)(JNIEnv *, jobject, jboolean, jlong))jprof_events.park)(env, unsafe, absolute, time);
    if (start != 0 && !(*env)->ExceptionCheck(env)) {
        jprof_after_park(env, jprof_now() - start);
    }
}

static jclass unsafe;
static bool hooked;

void JNICALL jprof_on_monitor_wait(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject monitor, jlong timeout) {
    (void)jvmti, (void)thread, (void)monitor, (void)timeout;
    JNINativeMethod method = {"park", "(ZJ)V", park};
    hooked = (*env)->RegisterNatives(env, unsafe, &method, 1) == JNI_OK;
}

// The JVM prints a warning on standard output unless the JDK's own code is on the stack of the thread
// that binds a method of the JDK. So this thread calls Object.wait, and binds it from that event.
bool jprof_hook_park(JNIEnv *env, const char *unsafe_name) {
    jvmtiEnv *jvmti = jprof_events_env;
    jmethodID wait = (jmethodID)jprof_member_id(env, true, "java/lang/Object", "wait", "(JI)V");
    jobject monitor = (*env)->NewByteArray(env, 0);
    jthread self = NULL;
    unsafe = monitor != NULL ? jprof_FindClass(env, unsafe_name) : NULL;
    if (unsafe != NULL && jprof_GetCurrentThread(&self) == JVMTI_ERROR_NONE &&
        (*env)->MonitorEnter(env, monitor) == JNI_OK) {
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_MONITOR_WAIT, self);
        (*env)->CallVoidMethod(env, monitor, wait, (jlong)1, (jint)0);
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_MONITOR_WAIT, self);
        (*env)->MonitorExit(env, monitor);
    }
    (*env)->ExceptionClear(env);
    return hooked;
}

// From JDK 24, a virtual thread may get its monitor on another carrier than the one it asked on.
static int64_t *entering(void) {
    static __thread int64_t since;
    int slot = jprof_own_slot();
    return slot >= 0 && jprof_is_mounted(jprof_threads.slot[slot].vm) ? jprof_virtual_entering() : &since;
}

void JNICALL jprof_on_monitor_enter(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject monitor) {
    (void)jvmti, (void)env, (void)thread, (void)monitor;
    int64_t *since = entering();
    if (since != NULL) {
        *since = jprof_now();
    }
}

void JNICALL jprof_on_monitor_entered(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject monitor) {
    (void)jvmti, (void)thread;
    int64_t *since = entering();
    // A wait that began before the recording has no start.
    if (since == NULL || *since < jprof_events.began) {
        return;
    }
    int64_t waited = jprof_now() - *since, weight = jprof_draw(waited, jprof_events.lock_interval);
    *since = 0;
    if (weight != 0) {
        sample_wait(env, monitor, true, waited, weight);
    }
}
