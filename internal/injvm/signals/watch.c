#include "signals.h"

#include "../shim/shim.h"

#include <sched.h>

enum {
    TAG_MARK = 0x6a70
};

struct jprof_watch jprof_watches[JPROF_MAX_THREADS];
struct jprof_timers jprof_timers;

uint64_t jprof_tag(uint16_t slot) {
    return (uint64_t)TAG_MARK << 48 | (uint64_t)jprof_watches[slot].generation << 16 | slot;
}

bool jprof_is_tag(uint64_t tag) {
    return tag >> 48 == TAG_MARK;
}

struct jprof_watch *jprof_enter(uint64_t tag) {
    struct jprof_watch *watch = &jprof_watches[(uint16_t)tag];
    if (!jprof_is_tag(tag) || atomic_exchange(&watch->lock, 1) != 0) {
        return NULL;
    }
    if (tag == jprof_tag((uint16_t)tag)) {
        if (!jprof_go_dead) {
            return watch;
        }
        jprof_perf_unwatch(watch); // nobody is left to read samples
        jprof_overflow_unwatch((uint16_t)tag);
    }
    jprof_unlock(watch);
    return NULL;
}

void jprof_lock(struct jprof_watch *watch) {
    while (atomic_exchange(&watch->lock, 1) != 0) {
        sched_yield();
    }
}

void jprof_unlock(struct jprof_watch *watch) {
    atomic_store_explicit(&watch->lock, 0, memory_order_release);
}

void jprof_hand_to_sampler(struct jprof_watch *watch) {
    watch->by_sampler = 1;
    if (atomic_exchange(&jprof_timers.wants_sampler, 1) == 0) {
        jprof_wake();
    }
}

// Each thread's first period is a different part of a whole one, so that threads too short for a
// period get their share of samples. Steps of the golden ratio spread the parts evenly.
int64_t jprof_first_period(int64_t period) {
    static _Atomic uint64_t phase;
    if (phase == 0) {
        phase = jprof_rings.secret;
    }
    uint64_t part = atomic_fetch_add(&phase, 0x9e3779b97f4a7c15) >> 44;
    return 1 + (int64_t)((uint64_t)period * part >> 20);
}

static void watch(uint16_t slot, int64_t spent, uint32_t flag) {
    struct jprof_watch *watch = &jprof_watches[slot];
    if (jprof_timers.counters) {
        jprof_overflow_watch(slot);
    }
    if (!jprof_timers.cpu) {
        return;
    }
    int64_t period = jprof_timers.period, first = jprof_first_period(period) - spent;
    if (first <= 0) {
        int64_t missed = (1 - first / period) * period;
        jprof_capture_marker(slot, missed, flag);
        first += missed;
    }
    jprof_lock(watch);
    if (jprof_threads.id[slot] != 0 && !(jprof_timers.perf && jprof_perf_watch(slot, first))) {
        jprof_hand_to_sampler(watch);
    }
    jprof_unlock(watch);
}

static void unwatch(uint16_t slot) {
    struct jprof_watch *watch = &jprof_watches[slot];
    jprof_lock(watch);
    watch->generation++;
    jprof_perf_unwatch(watch);
    jprof_overflow_unwatch(slot);
    jprof_sampler_unwatch(slot);
    jprof_unlock(watch);
}

const struct jprof_engine jprof_signal_engine = {.watch = watch, .unwatch = unwatch};
