// An object's identity is a row of a table, with a weak reference. Probes find the row's number in a shadow
// of the heap, at a fixed distance from the object. At the end of each pause, the references say which
// objects have moved or died. A collector that moves objects outside its pauses gets JVMTI's tags instead.
#include "trace.h"

#include <stdlib.h>

// Held for the whole of a pause, so no object moves while another thread holds it. Its holder never calls the JVM.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t tagging = PTHREAD_MUTEX_INITIALIZER;
static int pauses; // they may nest

static struct jprof_object *objects;
static uint32_t top = 2, first_free; // 0 is no object, and 1 is every foreign one
static struct jprof_deaths deaths;

enum {
    RETIRED = -1
};

bool jprof_objects_open(uintptr_t heap, size_t size) {
    uintptr_t shadow = size > 0 ? jprof_trace_reserve(size) : 0;
    jprof_shared.shadow = shadow != 0 ? (int64_t)(shadow - heap) : 0;
    jprof_shared.objects = jprof_trace_reserve((JPROF_NUMBER + 1UL) * sizeof *objects);
    objects = (struct jprof_object *)jprof_shared.objects;
    return objects != NULL;
}

// A handle is the address of a word with the object's, and its low bits say what kind it is.
static uintptr_t address_of(jobject handle) {
    return *(volatile uintptr_t *)((uintptr_t)handle & ~(uintptr_t)3);
}

static uint32_t *shadow_of(uintptr_t address) {
    return (uint32_t *)(address + (uintptr_t)jprof_shared.shadow);
}

// Swaps ref for the reference that the row had before. It gives 0 when the table is full.
static uint32_t add(jweak *ref, uintptr_t address, jlong size) {
    uint32_t number = first_free;
    if (number != 0) {
        first_free = objects[number].next;
    } else if (top <= JPROF_NUMBER) {
        number = top++;
    } else {
        jprof_trace_end(JPROF_TRACE_FULL);
        return 0;
    }
    struct jprof_object old = objects[number];
    objects[number] = (struct jprof_object){*ref, address, (uint32_t)(size / 8), old.generation + 1, 0, 0};
    *ref = old.ref;
    return number;
}

static uint32_t add_shadowed(jweak *ref, jlong size, uint32_t flags) {
    pthread_mutex_lock(&mutex);
    uintptr_t address = address_of(*ref);
    uint32_t *word = shadow_of(address), result = jprof_trace_running() ? *word : 0;
    if (result == 0 && jprof_trace_running() && (result = add(ref, address, size)) != 0) {
        *word = result |= flags;
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

static uint32_t add_tagged(jobject object, jweak *ref, jlong size, uint32_t flags) {
    pthread_mutex_lock(&tagging);
    uint32_t result = (uint32_t)jprof_probe_tag(NULL, NULL, object, 0);
    if (result == 0) {
        pthread_mutex_lock(&mutex);
        result = add(ref, 1, size);
        pthread_mutex_unlock(&mutex);
        result = result == 0 ? 0 : (uint32_t)jprof_probe_tag(NULL, NULL, object, (jint)(result | flags));
    }
    pthread_mutex_unlock(&tagging);
    return result;
}

jint JNICALL jprof_probe_register(JNIEnv *env, jclass probe, jobject object, jint flags) {
    (void)probe;
    jlong size = 0;
    if (!jprof_trace_running() || (*jprof_trace_env)->GetObjectSize(jprof_trace_env, object, &size)) {
        return 0;
    }
    jweak ref = (*env)->NewWeakGlobalRef(env, object);
    if (ref == NULL) {
        (*env)->ExceptionClear(env);
        jprof_trace_end(JPROF_TRACE_FULL);
        return 0;
    }
    uint32_t word = jprof_shared.shadow != 0 ? add_shadowed(&ref, size, (uint32_t)flags)
                                             : add_tagged(object, &ref, size, (uint32_t)flags);
    if (ref != NULL) {
        (*env)->DeleteWeakGlobalRef(env, ref);
    }
    return (jint)word;
}

// The number is pending in the calling thread, so its row is not used again meanwhile.
jobject JNICALL jprof_probe_object(JNIEnv *env, jclass probe, jint number) {
    (void)probe;
    return jprof_trace_running() ? (*env)->NewLocalRef(env, objects[number].ref) : NULL;
}

// A word of 0 reads the tag.
jint JNICALL jprof_probe_tag(JNIEnv *env, jclass probe, jobject object, jint word) {
    (void)env, (void)probe;
    jvmtiEnv *jvmti = jprof_trace_env;
    jlong tag = word;
    jvmtiError error = word != 0 ? (*jvmti)->SetTag(jvmti, object, tag) : (*jvmti)->GetTag(jvmti, object, &tag);
    return error ? 0 : (jint)tag;
}

static void record_death(uint32_t number) {
    if (deaths.count == deaths.capacity) {
        void *more = realloc(deaths.events, (2 * deaths.capacity + 4096) * sizeof *deaths.events);
        if (more == NULL) {
            jprof_trace_end(JPROF_TRACE_FULL);
            return;
        }
        deaths = (struct jprof_deaths){more, deaths.count, 2 * deaths.capacity + 4096};
    }
    objects[number].address = 0;
    deaths.events[deaths.count++] = (struct jprof_event){JPROF_EVENT_DEATH, number, jprof_shared.clock};
}

void JNICALL jprof_on_moves_begin(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (pauses++ == 0) {
        pthread_mutex_lock(&mutex);
    }
}

// All words are read before any is written back, since one object may move to where another was.
void JNICALL jprof_on_moves_end(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (pauses == 0 || --pauses > 0) {
        return;
    }
    uint32_t moved = 0, end = jprof_trace_running() ? top : 0;
    size_t before = deaths.count;
    for (uint32_t number = 2; number < end; number++) {
        struct jprof_object *o = &objects[number];
        uintptr_t now = o->address != 0 ? address_of(o->ref) : 0;
        if (now == o->address) {
            continue;
        }
        o->word = *shadow_of(o->address);
        *shadow_of(o->address) = 0;
        if (now == 0) {
            record_death(number);
        } else {
            o->address = now;
            o->next = moved;
            moved = number;
        }
    }
    for (; moved != 0; moved = objects[moved].next) {
        *shadow_of(objects[moved].address) = objects[moved].word;
    }
    jprof_shared.collections += deaths.count > before;
    pthread_mutex_unlock(&mutex);
    jprof_trace_wake();
}

void JNICALL jprof_on_object_free(jvmtiEnv *jvmti, jlong tag) {
    (void)jvmti;
    pthread_mutex_lock(&mutex);
    if (jprof_trace_running()) {
        record_death((uint32_t)tag & JPROF_NUMBER);
    }
    if (deaths.count == 1) {
        jprof_trace_wake();
    }
    pthread_mutex_unlock(&mutex);
}

bool jprof_retire_if_dead(uint32_t number) {
    pthread_mutex_lock(&mutex);
    bool dead = objects[number].address == 0;
    if (dead) {
        objects[number].next = (uint32_t)RETIRED;
    }
    pthread_mutex_unlock(&mutex);
    return dead;
}

struct jprof_deaths jprof_take_deaths(void) {
    pthread_mutex_lock(&mutex);
    struct jprof_deaths taken = deaths;
    deaths = (struct jprof_deaths){0};
    pthread_mutex_unlock(&mutex);
    return taken;
}

// Numbers are given out again in ascending order, which keeps every table's accesses close together.
void jprof_release_deaths(struct jprof_deaths taken) {
    uint32_t first = 0, *link = &first;
    for (size_t i = 0; i < taken.count; i++) {
        struct jprof_object *o = &objects[taken.events[i].object];
        if (o->next != (uint32_t)RETIRED) {
            *link = taken.events[i].object;
            link = &o->next;
        }
    }
    pthread_mutex_lock(&mutex);
    *link = first_free;
    first_free = first;
    pthread_mutex_unlock(&mutex);
    free(taken.events);
}
