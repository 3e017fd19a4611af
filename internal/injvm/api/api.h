// The agent's side of api/jprof/Agent.java.
#ifndef JPROF_API_H
#define JPROF_API_H

#include "../events/events.h"

enum {
    JPROF_API_VERSION = 1,
    JPROF_REGION_EVENTS = 12
};

// -Xcheck:jni wants the check.
static inline void jprof_forget_exception(JNIEnv *env) {
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionClear(env);
    }
}

// copies.c: each class loader may have a copy of the API.

// Returns a local reference to the class jprof.Agent of a copy, or NULL.
jclass jprof_api_copy(JNIEnv *env, uint32_t copy);
// Tells the copies that were loaded before the agent.
void jprof_api_discover(JNIEnv *env);

// call.c: a call into the JVM that runs Java code. It has a thread of its own, since that code may be the program's,
// and hang.

struct jprof_text {
    char *bytes;
    size_t size;
};

enum jprof_jvm_call {
    JPROF_DISCOVER,
    JPROF_READ, // gives what every copy's Agent.read returns, for the caller to free
    JPROF_STOP_MOUNT_EVENTS
};

// Returns false if the time ran out.
bool jprof_api_call(enum jprof_jvm_call kind, const char *patterns, const char *perf_events, int seconds,
                    struct jprof_text *result);

// meter.c: the counts of a thread that is in a region.

struct jprof_region_event {
    uint64_t attr[16];
    _Atomic uint32_t wanted;
    _Atomic uint32_t refused; // an errno
};

extern struct jprof_region_event jprof_region_events[JPROF_REGION_EVENTS];
// Goes up when the first watcher comes and when the last one goes, so it is odd while regions count.
extern _Atomic uint64_t jprof_meter_epoch;
// Lets virtual threads switch at full speed again, if regions do not count.
void jprof_meter_rest(void);

#endif
