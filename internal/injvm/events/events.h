// Samples that the JVM's own events cause: allocations, waits for locks, and virtual threads' waits.
#ifndef JPROF_EVENTS_H
#define JPROF_EVENTS_H

#include "../../../jvmti/calls.h"
#include "../capture/capture.h"

// Numbers that JDK 8's header lacks.
enum {
    JPROF_EVENT_ALLOCATION = 86,
    JPROF_EVENT_VIRTUAL_END = 88
};

// What is being sampled. All is off between recordings.
struct jprof_events {
    _Atomic int64_t began, alloc_interval, lock_interval, wall_interval;
    _Atomic uint32_t live, lock;
    uintptr_t blocker;  // the id of Thread.parkBlocker
    uintptr_t park;     // the JVM's own Unsafe.park
    int mount, unmount; // the numbers of HotSpot's extension events
};

extern struct jprof_events jprof_events;
// An environment apart from the engines', whose capabilities can be given back without regard to theirs.
extern jvmtiEnv *jprof_events_env;

// environment.c

bool jprof_events_open(void);
jvmtiError jprof_events_capability(const jvmtiCapabilities *capability, bool take);
jvmtiError jprof_events_enable(int event, bool on);
// Makes the chance of a sample its amount over the interval, and gives the weight that makes up for
// that, or 0 for no sample.
int64_t jprof_draw(int64_t amount, int64_t interval);

// alloc.c

jvmtiError jprof_set_alloc_interval(int32_t bytes);
void JNICALL jprof_on_allocation(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject object, jclass type, jlong size);
// Returns a weak reference to a new object that nothing else refers to.
uintptr_t jprof_new_garbage(JNIEnv *env);
// The bytes in use in the heap, garbage included, or -1 if the heap was resized during the call.
int64_t jprof_heap_used(JNIEnv *env);
bool jprof_is_collected(JNIEnv *env, uintptr_t ref);
void jprof_drop_weak(JNIEnv *env, uintptr_t ref);

// locks.c

// Needs the capability for monitor events.
bool jprof_hook_park(JNIEnv *env, const char *unsafe_name);
void JNICALL jprof_on_monitor_wait(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject monitor, jlong timeout);
void JNICALL jprof_on_monitor_enter(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject monitor);
void JNICALL jprof_on_monitor_entered(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jobject monitor);
// Samples a wait of the calling thread, if it was parked for a lock.
void jprof_after_park(JNIEnv *env, int64_t waited);

// virtual.c

// Finds the mount events, sets their callbacks in an environment, and gives their numbers.
void jprof_on_mounts(jvmtiEnv *jvmti, void *mounted, void *unmounted, int *mount_event, int *unmount_event);
bool jprof_start_virtual(void);
void jprof_stop_virtual(JNIEnv *env);
uint64_t jprof_virtual_bytes(void);
void JNICALL jprof_on_virtual_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread);
// Where the virtual thread that is running keeps the start of its wait for a monitor, or NULL.
int64_t *jprof_virtual_entering(void);
// Samples the virtual threads that have been unmounted since before a time. Returns false if a
// collection kept it from some.
bool jprof_sample_unmounted(JNIEnv *env, int64_t before);

#endif
