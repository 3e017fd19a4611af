#include "capture.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct jprof_threads jprof_threads;

// Guards changes to the table. Readers take no lock, and check a slot's serial.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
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

// The child of a fork has no timers and no reader, and the table's locks may be held for good there.
static void close_in_child(void) {
    engine = NULL;
}

void jprof_set_engine(const struct jprof_engine *next) {
    static atomic_bool registered;
    if (!atomic_exchange(&registered, true)) {
        pthread_atfork(NULL, NULL, close_in_child);
    }
    engine = next;
    jprof_follow_new_threads();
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

// Initial-exec storage needs no allocation at its first use, which may be in a signal handler.
static __thread struct {
    int32_t id;
    int slot;
} own __attribute__((tls_model("initial-exec")));

int32_t jprof_own_id(void) {
    if (own.id == 0) {
        own.id = (int32_t)syscall(SYS_gettid);
    }
    return own.id;
}

int jprof_own_slot(void) {
    int32_t id = jprof_own_id();
    if (own.slot < 0 || jprof_threads.id[own.slot] != id) {
        own.slot = find(id);
    }
    return own.slot;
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

static void report_clock(uint16_t slot, int64_t cpu, enum jprof_moment moment) {
    struct jprof_clock_record *record = (void *)jprof_reserve(slot, JPROF_CLOCK, sizeof *record);
    if (record != NULL) {
        record->cpu = jprof_threads.slot[slot].reported = cpu;
        record->moment = (uint8_t)moment;
        jprof_commit(&record->record);
    }
}

// Ends a thread's timers and its account of CPU time, once.
static void stop_sampling(uint16_t slot, int64_t cpu) {
    if (!atomic_exchange(&jprof_threads.slot[slot].exited, true)) {
        if (engine->unwatch != NULL) {
            engine->unwatch(slot);
        }
        report_clock(slot, cpu, JPROF_LAST);
    }
}

// The kernel may have given an ended thread's id to a new one, whose clock is then behind.
static bool has_new_thread(int slot) {
    int64_t ended = jprof_threads.slot[slot].ended;
    return ended != 0 && jprof_thread_cpu(jprof_threads.id[slot]) < ended;
}

// Returns the reference that the table does not keep, and sets fresh to the slot if the thread is new to the table.
// A thread that enters the JVM has a slot already, and keeps its timer.
static uintptr_t add(struct jprof_new_thread new, const char *name, int *fresh) {
    int slot = find(new.id);
    if (slot >= 0 && new.origin == JPROF_FOUND) {
        return new.ref;
    }
    if (slot < 0) {
        *fresh = slot = allocate(new.id);
    } else if (jprof_threads.slot[slot].exited || has_new_thread(slot)) {
        stop_sampling((uint16_t)slot, -1);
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
    if (*fresh >= 0) {
        thread->exited = false;
        report_clock((uint16_t)slot, new.origin == JPROF_CREATED ? 0 : jprof_thread_cpu(new.id), JPROF_FIRST);
    }
    return atomic_exchange(&thread->ref, new.ref);
}

// Takes the lock, unless the table is closed.
static bool lock_table(void) {
    if (engine == NULL) {
        return false;
    }
    pthread_mutex_lock(&mutex);
    if (engine == NULL) {
        pthread_mutex_unlock(&mutex);
        return false;
    }
    return true;
}

void jprof_thread_add(struct jprof_new_thread new, const char *name) {
    uintptr_t unused = new.ref;
    if (lock_table()) {
        int fresh = -1;
        unused = add(new, name, &fresh);
        if (fresh >= 0 && engine->watch != NULL) {
            engine->watch((uint16_t)fresh);
        }
        pthread_mutex_unlock(&mutex);
    }
    retire(unused);
    if (new.origin != JPROF_FOUND) {
        jprof_follow_exit();
    }
}

// The slot stays until the thread is gone from the kernel too. A thread that ends before it was
// added gets one all the same, so that a list of threads made earlier cannot bring it back.
static int mark_ended(int64_t cpu) {
    int slot = jprof_own_slot();
    if (slot < 0 && (slot = allocate(own.id)) >= 0) {
        jprof_threads.slot[slot].exited = true;
    }
    if (slot >= 0) {
        jprof_threads.slot[slot].vm = 0;
        jprof_threads.slot[slot].ended = cpu > 0 ? cpu : 1;
    }
    return slot;
}

void jprof_thread_end(void) {
    if (lock_table()) {
        mark_ended(jprof_read_clock(CLOCK_THREAD_CPUTIME_ID));
        pthread_mutex_unlock(&mutex);
        jprof_follow_exit();
    }
}

void jprof_thread_exit(void) {
    if (!lock_table()) {
        return;
    }
    int64_t cpu = jprof_read_clock(CLOCK_THREAD_CPUTIME_ID);
    int slot = mark_ended(cpu);
    if (slot >= 0 && !jprof_threads.slot[slot].exited) {
        char name[16];
        if (jprof_threads.slot[slot].kind != JPROF_JAVA && prctl(PR_GET_NAME, name) == 0) {
            announce((uint16_t)slot, name);
        }
        stop_sampling((uint16_t)slot, cpu);
    }
    pthread_mutex_unlock(&mutex);
}

// The lock is taken for one thread at a time, so that threads which start meanwhile do not wait.
static void for_each_thread(void (*visit)(uint16_t slot)) {
    for (uint32_t slot = 0; slot < jprof_threads.count && lock_table(); slot++) {
        if (jprof_threads.id[slot] != 0 && !jprof_threads.slot[slot].exited) {
            visit((uint16_t)slot);
        }
        pthread_mutex_unlock(&mutex);
    }
}

static void report_if_it_ran(uint16_t slot) {
    int64_t cpu = jprof_thread_cpu(jprof_threads.id[slot]);
    if (cpu > jprof_threads.slot[slot].reported) {
        report_clock(slot, cpu, JPROF_LATER);
    }
}

void jprof_report_clocks(void) {
    for_each_thread(report_if_it_ran);
}

static void restart_timers(uint16_t slot) {
    engine->unwatch(slot);
    engine->watch(slot);
}

void jprof_restart_timers(void) {
    for_each_thread(restart_timers);
}

static void release(uint16_t slot) {
    struct jprof_thread *thread = &jprof_threads.slot[slot];
    if (jprof_threads.id[slot] != 0 && !thread->exited) {
        stop_sampling(slot, jprof_thread_cpu(jprof_threads.id[slot]));
    }
    retire(atomic_exchange(&thread->ref, 0));
    thread->vm = 0;
    thread->java_id = 0;
    thread->ended = 0;
    thread->serial = 0;
    jprof_threads.id[slot] = 0;
}

void jprof_thread_free(uint16_t slot, uint32_t serial) {
    if (lock_table()) {
        if (jprof_threads.slot[slot].serial == serial) {
            release(slot);
        }
        pthread_mutex_unlock(&mutex);
    }
}

void jprof_close_table(void) {
    if (lock_table()) {
        for (uint32_t slot = 0; slot < jprof_threads.count; slot++) {
            release((uint16_t)slot);
        }
        jprof_threads.count = 0;
        engine = NULL;
        pthread_mutex_unlock(&mutex);
    }
}
