// The memory that JprofProbe.java, the JVM's callbacks and Go share.
#ifndef JPROF_TRACE_H
#define JPROF_TRACE_H

#include "../../../../jvmti/calls.h"
#include "../../shim/shim.h"

#include <pthread.h>

// native.c: the environment, the probe class, and giving up.

enum jprof_trace_state {
    JPROF_TRACING,
    JPROF_TRACE_STOPPED,
    JPROF_TRACE_STALLED,
    JPROF_TRACE_FULL
};

struct jprof_shared {
    int64_t clock, apart[7];
    int32_t overflowed, too_deep, too_nested, state, collections, timeout_ms, refused, watches_fields, misses_fields,
        unused[7];
    // The probes read these once.
    uintptr_t contexts, recent, objects, forwarded;
    int64_t thread_id, events, adopts, identifies, shadow;
};

extern struct jprof_shared jprof_shared;
extern jvmtiEnv *jprof_trace_env;

bool jprof_trace_at_launch(void);
// Reserves address space. Only the pages that are touched take memory.
uintptr_t jprof_trace_reserve(size_t size);
// Each returns what went wrong, or NULL.
const char *jprof_trace_open(JNIEnv *env, const char *name, const void *probe, jint size);
const char *jprof_trace_hook(JNIEnv *env, bool built_in_too);
bool jprof_trace_running(void);
// The first reason stands.
void jprof_trace_end(enum jprof_trace_state why);
// Waits a little. It ends the tracing once waited_ms has passed the limit, or Go is dead.
void jprof_trace_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int *waited_ms);

// threads.c: a buffer for each thread.

enum {
    JPROF_EVENT_DEATH = 1,
    JPROF_EVENT_ESCAPE = 7,
    JPROF_EVENT_CALL = 8,
    JPROF_MOST_PENDING = 32,
    JPROF_NUMBER = (1 << 29) - 1
};

struct jprof_event {
    uint32_t head, object;
    int64_t data;
};

struct jprof_chunk {
    struct jprof_chunk *next;
    char *name; // of the thread, in its first chunk
    uint32_t thread, begin, end, capacity;
    bool last, lent;
    _Alignas(16) struct jprof_event events[];
};

struct jprof_context {
    _Alignas(256) int64_t owner;
    struct jprof_event *cursor, *limit;
    uint64_t *counters;
    int32_t mask, method, depth, callee, receiver, built, count, base, pending[JPROF_MOST_PENDING];
    // The probes read no further.
    struct jprof_chunk *chunk;
    struct jprof_context *next; // in its bucket, or among the free ones
    jweak thread;
};

bool jprof_threads_open(void);
jlong JNICALL jprof_probe_attach(JNIEnv *env, jclass probe, jthread thread, jlong id);
jlong JNICALL jprof_probe_room(JNIEnv *env, jclass probe, jlong context);
void jprof_trace_wake(void);
void jprof_trace_sleep(void);
// Takes the full chunks. With all, it adds what the threads have written since, and with lend a copy of
// their call counters, which the reader must cancel again after its report.
struct jprof_chunk *jprof_take_chunks(bool all, bool lend);
void jprof_release_chunks(struct jprof_chunk *first);

// objects.c: identity and death.

struct jprof_object {
    jweak ref;
    uintptr_t address; // 0 once it is dead
    uint32_t words, generation, word, next;
};

struct jprof_deaths {
    struct jprof_event *events;
    size_t count, capacity;
};

// Without the heap's bounds, objects are told apart by tags.
bool jprof_objects_open(uintptr_t heap, size_t size);
jint JNICALL jprof_probe_register(JNIEnv *env, jclass probe, jobject object, jint flags);
jobject JNICALL jprof_probe_object(JNIEnv *env, jclass probe, jint number);
jint JNICALL jprof_probe_tag(JNIEnv *env, jclass probe, jobject object, jint word);
void JNICALL jprof_on_moves_begin(jvmtiEnv *jvmti);
void JNICALL jprof_on_moves_end(jvmtiEnv *jvmti);
void JNICALL jprof_on_object_free(jvmtiEnv *jvmti, jlong tag);
// Reports whether an object is dead, and if so keeps its number from being used again.
bool jprof_retire_if_dead(uint32_t number);
struct jprof_deaths jprof_take_deaths(void);
void jprof_release_deaths(struct jprof_deaths deaths);

// fields.c: the fields that can be reached without a bytecode.

struct jprof_field {
    struct jprof_field *next;
    char text[]; // the signature of a class, a dot, and the field's name
};

// Must be called from a native method of the boot loader's. Returns false if some such access will go unnoticed.
bool jprof_watch_fields(JNIEnv *env);
// Takes the fields that have been looked up since the last call. The caller frees each.
struct jprof_field *jprof_take_fields(void);

// classes.c: handing classes to Go.

struct jprof_class {
    char *name;
    void *data;
    jint size;
    bool built_in;
};

void JNICALL jprof_on_class(jvmtiEnv *jvmti, JNIEnv *env, jclass redefined, jobject loader, const char *name,
                            jobject domain, jint size, const unsigned char *data, jint *new_size,
                            unsigned char **new_data);
void jprof_find_loaders(JNIEnv *env, bool built_in_too);
// Rewrites the classes that were loaded before the hook.
void jprof_rewrite_loaded(JNIEnv *env);
// The class is valid until the answer, which takes memory from malloc, or NULL to leave the class alone.
struct jprof_class jprof_next_class(void);
void jprof_answer_class(void *data, jint size);

#endif
