#include "capture.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct jprof_threads jprof_threads;

// Guards changes to the table. Readers take no lock, and check a slot's serial.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
// Held shared while the engine works on a thread, so that closing the table waits for that.
static pthread_rwlock_t engine_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static const struct jprof_engine *_Atomic engine;
static uint32_t serials;

static struct retired {
    uintptr_t ref;
    struct retired *next;
} *_Atomic retired;

static void retire(uintptr_t ref) {
    struct retired *entry = ref != 0 ? malloc(sizeof *entry) : NULL;
    if (entry != NULL) {
        *entry = (struct retired){ref, retired};
        while (!atomic_compare_exchange_weak(&retired, &entry->next, entry)) {
        }
    }
}

uintptr_t jprof_take_retired(void) {
    struct retired *entry = retired;
    while (entry != NULL && !atomic_compare_exchange_weak(&retired, &entry, entry->next)) {
    }
    uintptr_t ref = entry != NULL ? entry->ref : 0;
    free(entry);
    return ref;
}

const struct jprof_engine *jprof_current_engine(void) {
    return engine;
}

clockid_t jprof_thread_clock(int32_t id) {
    enum {
        PER_THREAD_SCHEDULER_CLOCK = 6
    };
    return (clockid_t)(~(uint32_t)id << 3 | PER_THREAD_SCHEDULER_CLOCK);
}

int64_t jprof_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

// Returns -1 for a thread that is gone.
int64_t jprof_thread_cpu(int32_t id) {
    struct timespec now;
    if (id == 0 || clock_gettime(jprof_thread_clock(id), &now) != 0) {
        return -1;
    }
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

void jprof_set_engine(const struct jprof_engine *next) {
    engine = next;
}

static int find(int32_t id) {
    uint32_t count = jprof_threads.count;
    for (uint32_t i = 0; i < count; i++) {
        if (atomic_load_explicit(&jprof_threads.id[i], memory_order_relaxed) == id) {
            return (int)i;
        }
    }
    return -1;
}

int jprof_own_slot(void) {
    static __thread int32_t id;
    static __thread int slot;
    if (id == 0) {
        id = (int32_t)syscall(SYS_gettid);
    }
    if (slot < 0 || jprof_threads.id[slot] != id) {
        slot = find(id);
    }
    return slot;
}

static int allocate(int32_t id) {
    int slot = find(0);
    if (slot < 0 && jprof_threads.count < JPROF_MAX_THREADS) {
        slot = (int)jprof_threads.count++;
    }
    if (slot >= 0) {
        jprof_threads.slot[slot].serial = ++serials;
        jprof_threads.id[slot] = id;
    }
    return slot;
}

static void note_change(uint16_t slot) {
    jprof_threads.changed[jprof_threads.changes % JPROF_CHANGES] = slot;
    jprof_threads.changes++;
}

static void announce(uint16_t slot, const char *name) {
    size_t length = strnlen(name, JPROF_MAX_NAME);
    struct jprof_thread_record *record = (void *)jprof_reserve(slot, JPROF_THREAD, sizeof *record + length + 1);
    if (record != NULL) {
        record->kind = jprof_threads.slot[slot].kind;
        memcpy(record->name, name, length);
        record->name[length] = '\0';
        jprof_commit(&record->record);
    }
    note_change(slot);
}

// Returns the reference that the table does not keep.
// A thread that attaches to the JVM has a slot already, and keeps its timer. The kernel may also have
// given an ended thread's id to a new one, whose clock is then behind.
static uintptr_t add(struct jprof_new_thread new, const char *name, int *fresh) {
    int slot = find(new.id);
    if (slot >= 0 && new.origin != JPROF_STARTED) {
        return new.ref;
    }
    if (slot < 0) {
        *fresh = slot = allocate(new.id);
    } else if (jprof_thread_cpu(new.id) < jprof_threads.slot[slot].ended) {
        engine->unwatch((uint16_t)slot);
        *fresh = slot;
    }
    if (slot < 0) {
        return new.ref;
    }
    struct jprof_thread *thread = &jprof_threads.slot[slot];
    thread->serial = ++serials;
    thread->kind = new.kind;
    thread->ended = 0;
    thread->java_id = new.java_id;
    thread->mounted_class = 0;
    thread->vm = new.vm;
    announce((uint16_t)slot, name);
    return atomic_exchange(&thread->ref, new.ref);
}

void jprof_thread_add(struct jprof_new_thread new, const char *name) {
    // A native thread may run for long before it attaches. That time is not a Java thread's start.
    enum {
        LONGEST_START = 20 * 1000 * 1000
    };
    uintptr_t unused = new.ref;
    pthread_rwlock_rdlock(&engine_lock);
    if (engine != NULL) {
        int fresh = -1;
        pthread_mutex_lock(&mutex);
        unused = add(new, name, &fresh);
        pthread_mutex_unlock(&mutex);
        if (fresh >= 0) {
            int64_t spent = new.origin == JPROF_PRESENT ? 0 : jprof_thread_cpu(new.id);
            bool started = new.origin == JPROF_STARTED && spent < LONGEST_START;
            engine->watch((uint16_t)fresh, spent > 0 ? spent : 0, started ? JPROF_BEFORE_START : JPROF_BEFORE_FOUND);
        }
    }
    pthread_rwlock_unlock(&engine_lock);
    retire(unused);
}

// The slot stays until the thread is gone from the kernel too. A thread that ends before it was
// added gets one all the same, so that a list of threads made earlier cannot bring it back.
void jprof_thread_end(int32_t id) {
    int64_t cpu = jprof_thread_cpu(id);
    pthread_rwlock_rdlock(&engine_lock);
    pthread_mutex_lock(&mutex);
    int slot = find(id);
    if (slot < 0 && engine != NULL) {
        slot = allocate(id);
    }
    if (slot >= 0) {
        jprof_threads.slot[slot].vm = 0;
        jprof_threads.slot[slot].ended = cpu > 0 ? cpu : 1;
        note_change((uint16_t)slot);
    }
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_unlock(&engine_lock);
}

static void release(uint16_t slot) {
    struct jprof_thread *thread = &jprof_threads.slot[slot];
    engine->unwatch(slot);
    retire(atomic_exchange(&thread->ref, 0));
    thread->vm = 0;
    thread->java_id = 0;
    thread->ended = 0;
    thread->serial = 0;
    jprof_threads.id[slot] = 0;
}

void jprof_thread_free(uint16_t slot, uint32_t serial) {
    pthread_rwlock_rdlock(&engine_lock);
    pthread_mutex_lock(&mutex);
    if (engine != NULL && jprof_threads.slot[slot].serial == serial) {
        release(slot);
    }
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_unlock(&engine_lock);
}

void jprof_close_table(void) {
    pthread_rwlock_wrlock(&engine_lock);
    for (uint32_t slot = 0; engine != NULL && slot < jprof_threads.count; slot++) {
        release((uint16_t)slot);
    }
    jprof_threads.count = 0;
    engine = NULL;
    pthread_rwlock_unlock(&engine_lock);
}
