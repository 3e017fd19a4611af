// A virtual thread that waits is on no carrier, so no sampler can find it. HotSpot says when one is
// unmounted and mounted. A wait that ends is sampled then, on the thread; one that goes on is copied
// from the heap, once, and stands until it ends.
#include "events.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_VIRTUAL = 1 << 24
};

enum state {
    MOUNTED,
    UNMOUNTED,
    COPYING,
    COPIED
};

struct virtual_thread {
    _Atomic int64_t unmounted;
    int64_t entering;
    _Atomic(jweak) ref; // only for wall time
    uint64_t id;
    _Atomic uint32_t state;
    uint32_t next_free;
};

// A thread's JVMTI storage holds its index, under the number of the recording. The array is never
// unmapped, so a callback that outlasts its recording does no harm.
static struct virtual_thread *threads;
static _Atomic uint32_t recording, count;
static uint32_t first_free, first_ended; // index 0 is no thread
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void store(uint32_t index) {
    (*jprof_events_env)->SetThreadLocalStorage(jprof_events_env, NULL, (void *)((uint64_t)recording << 32 | index));
}

// Returns NULL for a thread that has ended, and for one that has no entry unless add is set.
static struct virtual_thread *current(bool add) {
    void *stored = NULL;
    (*jprof_events_env)->GetThreadLocalStorage(jprof_events_env, NULL, &stored);
    uint32_t index = (uint32_t)(uintptr_t)stored;
    if ((uintptr_t)stored >> 32 != recording) {
        if (!add || threads == NULL) {
            return NULL;
        }
        pthread_mutex_lock(&mutex);
        index = first_free != 0 ? first_free : count + 1 < MAX_VIRTUAL ? ++count : 0;
        first_free = threads[first_free].next_free;
        pthread_mutex_unlock(&mutex);
        store(index);
    }
    return index != 0 ? &threads[index] : NULL;
}

int64_t *jprof_virtual_entering(void) {
    struct virtual_thread *t = current(true);
    return t != NULL ? &t->entering : NULL;
}

static void JNICALL on_unmount(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti;
    struct virtual_thread *t = current(true);
    if (t == NULL) {
        return;
    }
    if (t->ref == NULL && jprof_events.wall_interval != 0) {
        t->ref = (*env)->NewWeakGlobalRef(env, thread);
    }
    atomic_store_explicit(&t->unmounted, jprof_now(), memory_order_relaxed);
    atomic_store_explicit(&t->state, UNMOUNTED, memory_order_release);
}

// Returns how long the thread was unmounted, or 0, and whether no sample stands for that time yet.
static int64_t end_wait(struct virtual_thread *t, bool *unsampled) {
    uint32_t state = t != NULL ? atomic_exchange(&t->state, MOUNTED) : MOUNTED;
    int64_t now = jprof_now();
    if (state == COPIED) {
        jprof_capture_weight(0,
                             (struct jprof_charge){.event = JPROF_WALL_UNTIL, .weight = now, .actual = (int64_t)t->id});
    }
    *unsampled = state != COPIED;
    return state != MOUNTED ? now - t->unmounted : 0;
}

static void JNICALL on_mount(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)thread;
    bool unsampled;
    int64_t waited = end_wait(current(false), &unsampled), interval = jprof_events.wall_interval;
    if (waited == 0) {
        return;
    }
    struct jprof_charge charge = {.event = JPROF_WALL, .activity = JPROF_WAITING};
    charge.weight = unsampled && interval != 0 ? jprof_draw(waited, interval) : 0;
    int slot = charge.weight != 0 ? jprof_own_slot() : -1;
    if (slot >= 0) {
        jprof_capture_other((uint16_t)slot, charge, NULL);
    }
    jprof_after_park(env, waited);
}

// The sampling thread may be using the reference, so it is the one to delete it and free the entry.
void JNICALL jprof_on_virtual_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread) {
    (void)jvmti, (void)env, (void)thread;
    bool unsampled;
    uint32_t began = recording;
    struct virtual_thread *t = current(false);
    end_wait(t, &unsampled);
    store(0);
    pthread_mutex_lock(&mutex);
    if (t != NULL && began == recording) { // a later recording may have given the entry to another thread
        uint32_t *list = t->ref != NULL ? &first_ended : &first_free;
        t->next_free = *list;
        *list = (uint32_t)(t - threads);
    }
    pthread_mutex_unlock(&mutex);
}

static void free_ended(JNIEnv *env) {
    pthread_mutex_lock(&mutex);
    uint32_t first = first_ended, last = 0;
    first_ended = 0;
    pthread_mutex_unlock(&mutex);
    for (uint32_t i = first; i != 0; last = i, i = threads[i].next_free) {
        jprof_drop_weak(env, (uintptr_t)atomic_exchange(&threads[i].ref, NULL));
    }
    pthread_mutex_lock(&mutex);
    if (last != 0) {
        threads[last].next_free = first_free;
        first_free = first;
    }
    pthread_mutex_unlock(&mutex);
}

// Reading the fields through JNI has ZGC bring them up to date.
static struct jprof_record *copy(JNIEnv *env, jthread thread, int64_t since) {
    static jfieldID cont, name, value, tail, parent;
    if (cont == NULL) {
        cont =
            (jfieldID)jprof_member_id(env, false, "java/lang/VirtualThread", "cont", "Ljdk/internal/vm/Continuation;");
        name = (jfieldID)jprof_member_id(env, false, "java/lang/Thread", "name", "Ljava/lang/String;");
        value = (jfieldID)jprof_member_id(env, false, "java/lang/String", "value", "[B");
        tail = (jfieldID)jprof_member_id(env, false, "jdk/internal/vm/Continuation", "tail",
                                         "Ljdk/internal/vm/StackChunk;");
        parent = (jfieldID)jprof_member_id(env, false, "jdk/internal/vm/StackChunk", "parent",
                                           "Ljdk/internal/vm/StackChunk;");
    }
    jobject continuation = cont != NULL ? (*env)->GetObjectField(env, thread, cont) : NULL;
    if (continuation == NULL) {
        return NULL;
    }
    (*env)->GetObjectField(env, (*env)->GetObjectField(env, thread, name), value);
    for (jobject chunk = (*env)->GetObjectField(env, continuation, tail), next; chunk != NULL; chunk = next) {
        next = (*env)->GetObjectField(env, chunk, parent);
        jprof_DeleteLocalRef(env, chunk);
    }
    struct jprof_charge charge = {.event = JPROF_WALL_FROM, .activity = JPROF_WAITING, .weight = since};
    return jprof_capture_unmounted(charge, (const uintptr_t *)thread, (const uintptr_t *)continuation);
}

bool jprof_sample_unmounted(JNIEnv *env, int64_t before) {
    bool all = true;
    free_ended(env);
    for (uint32_t i = 1; i <= count; i++) {
        struct virtual_thread *t = &threads[i];
        uint32_t state = UNMOUNTED;
        if (t->state != UNMOUNTED || t->unmounted >= before || jprof_PushLocalFrame(env, 16) != 0) {
            continue;
        }
        jthread thread = (*env)->NewLocalRef(env, t->ref);
        if (thread != NULL && atomic_compare_exchange_strong(&t->state, &state, COPYING)) {
            struct jprof_record *record = copy(env, thread, t->unmounted);
            t->id = record != NULL ? ((struct jprof_sample *)record)->mounted : 0;
            state = COPYING;
            // If the thread has been mounted since, it has sampled the wait itself.
            bool waits = atomic_compare_exchange_strong(&t->state, &state, record != NULL ? COPIED : UNMOUNTED);
            all = all && (record != NULL || !waits);
            if (record != NULL) {
                record->type = waits ? JPROF_SAMPLE : JPROF_PADDING;
                jprof_commit(record);
            }
        }
        jprof_PopLocalFrame(env, NULL);
    }
    return all;
}

void jprof_on_mounts(jvmtiEnv *jvmti, void *mounted, void *unmounted, int *mount_event, int *unmount_event) {
    jint n = 0;
    jvmtiExtensionEventInfo *events = NULL;
    (*jvmti)->GetExtensionEvents(jvmti, &n, &events);
    for (jvmtiExtensionEventInfo *e = events; e != events + n; e++) {
        bool mount = strcmp(e->id, "com.sun.hotspot.events.VirtualThreadMount") == 0;
        if (mount || strcmp(e->id, "com.sun.hotspot.events.VirtualThreadUnmount") == 0) {
            (*jvmti)->SetExtensionEventCallback(jvmti, e->extension_event_index, mount ? mounted : unmounted);
            *(mount ? mount_event : unmount_event) = e->extension_event_index;
        }
        for (jint i = 0; i < e->param_count; i++) {
            jprof_Deallocate(e->params[i].name);
        }
        jprof_Deallocate(e->params);
        jprof_Deallocate(e->short_description);
        jprof_Deallocate(e->id);
    }
    jprof_Deallocate(events);
}

bool jprof_start_virtual(void) {
    jprof_on_mounts(jprof_events_env, on_mount, on_unmount, &jprof_events.mount, &jprof_events.unmount);
    if (threads == NULL) {
        void *memory = mmap(NULL, MAX_VIRTUAL * sizeof *threads, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        threads = memory != MAP_FAILED ? memory : NULL;
    }
    recording++;
    return threads != NULL && jprof_events.mount != 0 && jprof_events.unmount != 0;
}

void jprof_stop_virtual(JNIEnv *env) {
    recording++;
    for (uint32_t i = 1; i <= count; i++) {
        jprof_drop_weak(env, (uintptr_t)atomic_exchange(&threads[i].ref, NULL));
    }
    pthread_mutex_lock(&mutex);
    madvise(threads, (count + 1) * sizeof *threads, MADV_DONTNEED);
    count = first_free = first_ended = 0;
    pthread_mutex_unlock(&mutex);
}

uint64_t jprof_virtual_bytes(void) {
    return count * sizeof *threads;
}
