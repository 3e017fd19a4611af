#include "events.h"

struct jprof_events jprof_events;
jvmtiEnv *jprof_events_env;

bool jprof_events_open(void) {
    if (jprof_events_env != NULL) {
        return true;
    }
    // jvmtiEventCallbacks, which has an entry for each event number, is too short in older headers.
    void *callbacks[JPROF_EVENT_VIRTUAL_END + 1 - JVMTI_MIN_EVENT_TYPE_VAL] = {
        [JVMTI_EVENT_MONITOR_CONTENDED_ENTER - JVMTI_MIN_EVENT_TYPE_VAL] = jprof_on_monitor_enter,
        [JVMTI_EVENT_MONITOR_CONTENDED_ENTERED - JVMTI_MIN_EVENT_TYPE_VAL] = jprof_on_monitor_entered,
        [JVMTI_EVENT_MONITOR_WAIT - JVMTI_MIN_EVENT_TYPE_VAL] = jprof_on_monitor_wait,
        [JPROF_EVENT_ALLOCATION - JVMTI_MIN_EVENT_TYPE_VAL] = jprof_on_allocation,
        [JPROF_EVENT_VIRTUAL_END - JVMTI_MIN_EVENT_TYPE_VAL] = jprof_on_virtual_end,
    };
    return (*jprof_vm)->GetEnv(jprof_vm, (void **)&jprof_events_env, JVMTI_VERSION_1_2) == JNI_OK &&
           (*jprof_events_env)->SetEventCallbacks(jprof_events_env, (void *)callbacks, sizeof callbacks) ==
               JVMTI_ERROR_NONE;
}

jvmtiError jprof_events_capability(const jvmtiCapabilities *capability, bool take) {
    jvmtiEnv *jvmti = jprof_events_env;
    return (take ? (*jvmti)->AddCapabilities : (*jvmti)->RelinquishCapabilities)(jvmti, capability);
}

jvmtiError jprof_events_enable(int event, bool on) {
    return (*jprof_events_env)
        ->SetEventNotificationMode(jprof_events_env, on ? JVMTI_ENABLE : JVMTI_DISABLE, (jvmtiEvent)event, NULL);
}

int64_t jprof_draw(int64_t amount, int64_t interval) {
    static __thread uint64_t state;
    if (amount >= interval) {
        return amount;
    }
    state = (state != 0 ? state : (uint64_t)jprof_now()) * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((state >> 24) % (uint64_t)interval) < amount ? interval : 0;
}
