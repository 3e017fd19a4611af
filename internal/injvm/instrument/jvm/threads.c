// Each thread, virtual or not, fills a chunk of its own and queues it when it is full. Go can also read a chunk
// while it fills, so an idle thread holds nothing back. A context lasts until its Thread is collected.
#include "trace.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONTEXTS = 1 << 22,
    BUCKETS = 1 << 16,
    // In events. A thread's chunks and counters double, so that one that does little takes little.
    SMALLEST = 32,
    LARGEST = 1 << 14,
    MOST_COUNTERS = 1 << 17,
    WAKE_AT = 4 * LARGEST,
    BLOCK_AT = 64 * LARGEST,
    CHUNK_COST = 64
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t drained = PTHREAD_COND_INITIALIZER;
static sem_t work;

// Context 0 is for threads whose events go nowhere. They race there, but always within these arrays.
static struct jprof_context *contexts, *buckets[BUCKETS], *recent[BUCKETS], *first_free;
static struct jprof_event nowhere[256 + 1];
static uint64_t no_counter;
static uint32_t top = 1, in_use, sweep_at = 16;

static struct jprof_chunk *first, **last = &first, *spare;
static size_t queued; // until they are released

static void mute(struct jprof_context *c) {
    c->cursor = nowhere;
    c->limit = nowhere + 256;
}

bool jprof_threads_open(void) {
    contexts = (struct jprof_context *)jprof_trace_reserve(MOST_CONTEXTS * sizeof *contexts);
    if (contexts == NULL || sem_init(&work, 0, 0) != 0) {
        return false;
    }
    mute(contexts);
    contexts->counters = &no_counter;
    for (int i = 0; i < BUCKETS; i++) {
        recent[i] = contexts;
    }
    jprof_shared.contexts = (uintptr_t)contexts;
    jprof_shared.recent = (uintptr_t)recent;
    return true;
}

void jprof_trace_wake(void) {
    sem_post(&work);
}

void jprof_trace_sleep(void) {
    sem_wait(&work);
    while (sem_trywait(&work) == 0) {
    }
}

static struct jprof_chunk *new_chunk(const struct jprof_context *c, uint32_t capacity) {
    struct jprof_chunk *chunk = spare;
    if (capacity == LARGEST && chunk != NULL) {
        spare = chunk->next;
    } else if ((chunk = malloc(sizeof *chunk + capacity * sizeof *chunk->events)) == NULL) {
        jprof_trace_end(JPROF_TRACE_FULL);
        return NULL;
    }
    *chunk = (struct jprof_chunk){.thread = (uint32_t)(c - contexts), .capacity = capacity};
    return chunk;
}

static void enqueue(struct jprof_chunk *chunk) {
    *last = chunk;
    last = &chunk->next;
    size_t before = queued;
    if ((queued += chunk->capacity + CHUNK_COST) / WAKE_AT != before / WAKE_AT) {
        jprof_trace_wake();
    }
}

// Gives the name to whichever of a thread's chunks Go sees first.
static struct jprof_chunk *side_chunk(struct jprof_context *c, uint32_t capacity) {
    struct jprof_chunk *chunk = new_chunk(c, capacity);
    if (chunk != NULL) {
        chunk->name = c->chunk->name;
        c->chunk->name = NULL;
        enqueue(chunk);
    }
    return chunk;
}

static uint32_t counters_of(const struct jprof_context *c) {
    return (uint32_t)c->mask / 8 + 1;
}

static void send_counters(struct jprof_context *c, bool lent) {
    const uint32_t low = (1 << 22) - 1;
    struct jprof_chunk *chunk = c->mask != 0 ? side_chunk(c, counters_of(c)) : NULL;
    for (uint32_t i = 0; chunk != NULL && i < chunk->capacity; i++) {
        uint64_t counter = __atomic_load_n(&c->counters[i], __ATOMIC_RELAXED);
        if (counter != 0) {
            chunk->events[chunk->end++] =
                (struct jprof_event){((uint32_t)counter & low) << 4 | JPROF_EVENT_CALL, (uint32_t)(counter >> 22) & low,
                                     (int64_t)(counter >> 44)};
        }
        chunk->lent = lent;
    }
}

static bool grow_counters(struct jprof_context *c) {
    uint32_t count = c->mask == 0 ? 2 * SMALLEST : 2 * counters_of(c);
    if (!(jprof_shared.events >> JPROF_EVENT_CALL & 1) || count > MOST_COUNTERS) {
        return true;
    }
    uint64_t *counters = calloc(count, sizeof *counters);
    if (counters != NULL) {
        send_counters(c, false);
        free(c->counters);
        c->counters = counters;
        c->mask = (int32_t)(count - 1) * 8;
    }
    return c->counters != NULL;
}

// Arguments that no traced method has accepted have escaped, if they are dead or their thread can do no more.
static void send_pending(struct jprof_context *c, bool all) {
    int32_t count = __atomic_load_n(&c->count, __ATOMIC_ACQUIRE);
    struct jprof_chunk *chunk = NULL;
    for (int32_t i = 0; i < count; i++) {
        int32_t pending = __atomic_load_n(&c->pending[i], __ATOMIC_RELAXED);
        uint32_t number = (uint32_t)pending & JPROF_NUMBER;
        if (pending > 0 && (all || jprof_retire_if_dead(number)) &&
            (chunk != NULL || (chunk = side_chunk(c, JPROF_MOST_PENDING)) != NULL)) {
            chunk->events[chunk->end++] = (struct jprof_event){JPROF_EVENT_ESCAPE, number, jprof_shared.clock};
        }
    }
}

static void send_chunk(struct jprof_context *c) {
    c->chunk->end = (uint32_t)(c->cursor - c->chunk->events);
    enqueue(c->chunk);
}

static void use_chunk(struct jprof_context *c, struct jprof_chunk *chunk) {
    if ((c->chunk = chunk) == NULL) {
        mute(c);
    } else {
        c->cursor = chunk->events;
        c->limit = chunk->events + chunk->capacity;
    }
}

static void await_room(void) {
    for (int waited = 0; queued >= BLOCK_AT && jprof_trace_running();) {
        jprof_trace_wait(&drained, &mutex, &waited);
    }
}

jlong JNICALL jprof_probe_room(JNIEnv *env, jclass probe, jlong context) {
    (void)env, (void)probe;
    struct jprof_context *c = (struct jprof_context *)context;
    if (c->chunk == NULL) {
        c->cursor = nowhere;
        return (jlong)nowhere;
    }
    pthread_mutex_lock(&mutex);
    await_room();
    uint32_t capacity = c->chunk->capacity;
    grow_counters(c);
    send_chunk(c);
    use_chunk(c, jprof_trace_running() ? new_chunk(c, capacity < LARGEST ? 2 * capacity : LARGEST) : NULL);
    pthread_mutex_unlock(&mutex);
    return (jlong)c->cursor;
}

static void sweep(JNIEnv *env) {
    for (struct jprof_context *c = contexts + 1; c < contexts + top; c++) {
        if (c->chunk == NULL || !jprof_IsSameObject(env, c->thread, NULL)) {
            continue;
        }
        struct jprof_context **link = &buckets[c->owner % BUCKETS];
        while (*link != c) {
            link = &(*link)->next;
        }
        *link = c->next;
        send_pending(c, true);
        send_counters(c, false);
        c->chunk->last = true;
        send_chunk(c);
        free(c->counters);
        (*env)->DeleteWeakGlobalRef(env, c->thread);
        *c = (struct jprof_context){.owner = -1, .next = first_free};
        first_free = c;
        in_use--;
    }
    sweep_at = 2 * in_use + 16;
}

static struct jprof_context *new_context(JNIEnv *env, jthread thread, jlong id) {
    if (await_room(), in_use >= sweep_at) {
        sweep(env);
    }
    struct jprof_context *c = first_free != NULL ? first_free : top < MOST_CONTEXTS ? &contexts[top++] : NULL;
    jvmtiThreadInfo info = {0};
    if (c != NULL) {
        first_free = c->next;
        use_chunk(c, new_chunk(c, SMALLEST));
    }
    if (c == NULL || c->chunk == NULL || !grow_counters(c) ||
        (c->thread = (*env)->NewWeakGlobalRef(env, thread)) == NULL) {
        (*env)->ExceptionClear(env);
        jprof_trace_end(JPROF_TRACE_FULL);
        return contexts;
    }
    jprof_GetThreadInfo(thread, &info);
    c->chunk->name = info.name != NULL ? strdup(info.name) : NULL;
    jprof_Deallocate(info.name);
    c->owner = id;
    c->next = buckets[id % BUCKETS];
    in_use++;
    return buckets[id % BUCKETS] = c;
}

// A thread that is attaching to the JVM has no id yet.
jlong JNICALL jprof_probe_attach(JNIEnv *env, jclass probe, jthread thread, jlong id) {
    (void)probe;
    if (id <= 0 || !jprof_trace_running()) {
        return (jlong)contexts;
    }
    pthread_mutex_lock(&mutex);
    struct jprof_context *c = buckets[id % BUCKETS];
    while (c != NULL && c->owner != id) {
        c = c->next;
    }
    c = c != NULL ? c : new_context(env, thread, id);
    __atomic_store_n(&recent[id % BUCKETS], c, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&mutex);
    return (jlong)c;
}

static void send_written(struct jprof_context *c) {
    struct jprof_event *from = c->chunk->events + c->chunk->begin;
    uint32_t count = (uint32_t)(__atomic_load_n(&c->cursor, __ATOMIC_ACQUIRE) - from);
    struct jprof_chunk *copy = count > 0 ? side_chunk(c, count) : NULL;
    if (copy != NULL) {
        memcpy(copy->events, from, count * sizeof *from);
        copy->end = count;
        c->chunk->begin += count;
    }
}

struct jprof_chunk *jprof_take_chunks(bool all, bool lend) {
    pthread_mutex_lock(&mutex);
    for (struct jprof_context *c = contexts + 1; all && c < contexts + top; c++) {
        if (c->chunk != NULL) {
            send_pending(c, !jprof_trace_running());
            send_written(c);
        }
        if (c->chunk != NULL && lend) {
            send_counters(c, true);
        }
    }
    struct jprof_chunk *taken = first;
    first = NULL;
    last = &first;
    pthread_mutex_unlock(&mutex);
    return taken;
}

void jprof_release_chunks(struct jprof_chunk *chunk) {
    pthread_mutex_lock(&mutex);
    for (struct jprof_chunk *next; chunk != NULL; chunk = next) {
        next = chunk->next;
        queued -= chunk->capacity + CHUNK_COST;
        free(chunk->name);
        if (chunk->capacity == LARGEST && queued < BLOCK_AT) {
            chunk->next = spare;
            spare = chunk;
        } else {
            free(chunk);
        }
    }
    if (queued >= WAKE_AT) {
        jprof_trace_wake();
    }
    pthread_mutex_unlock(&mutex);
    pthread_cond_broadcast(&drained);
}
