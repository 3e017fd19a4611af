// Each thread has a POSIX timer on the clock that counts the kernel's ticks which find it running. Such a timer needs
// no interrupt, descriptor or privilege, and costs an idle thread nothing. From Linux 5.10 its signal is sent on the
// return to user mode, so no system call notices it.
#include "signals.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

struct jprof_watch jprof_watches[JPROF_MAX_THREADS];
struct jprof_timers jprof_timers;
static _Atomic uint64_t timers_in_use;

// Steps of the golden ratio spread any number of parts evenly.
int64_t jprof_next_part(_Atomic uint64_t *series, int64_t whole) {
    uint64_t part = (atomic_fetch_add(series, 0x9e3779b97f4a7c15) + jprof_rings.secret) >> 44;
    return 1 + (int64_t)((uint64_t)whole * part >> 20);
}

// Each thread's first period is a different part of a whole one, so that threads too short for a
// period get their share of samples.
int64_t jprof_first_period(int64_t period) {
    static _Atomic uint64_t series;
    return jprof_next_part(&series, period);
}

// first is at least 1: a timer that is due as it is set would fire at once, in the middle of any call.
static void set_timer(struct jprof_timer_id *timer, uint16_t slot, int64_t first, int64_t period) {
    int32_t id = jprof_threads.id[slot];
    if (!timer->exists && timers_in_use < jprof_timers.most) {
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = jprof_timers.signal};
        event.sigev_value.sival_ptr = timer;
        event._sigev_un._tid = id;
        clockid_t clock = jprof_thread_clock(id, jprof_timers.user_ticks_only ? JPROF_USER_TICKS : JPROF_ALL_TICKS);
        timer->exists = syscall(SYS_timer_create, clock, &event, &timer->id) == 0;
        timers_in_use += timer->exists;
    }
    if (timer->exists) {
        struct itimerspec times = {{period / 1000000000, period % 1000000000},
                                   {first / 1000000000, first % 1000000000}};
        syscall(SYS_timer_settime, timer->id, 0, &times, NULL);
    } else if (jprof_thread_cpu(id) >= 0) {
        jprof_timers.refused = true;
    }
}

static void delete_timer(struct jprof_timer_id *timer) {
    if (timer->exists) {
        syscall(SYS_timer_delete, timer->id);
        timer->exists = false;
        timers_in_use--;
    }
}

void jprof_interrupt_at_tick(uint16_t slot) {
    struct jprof_watch *watch = &jprof_watches[slot];
    if (atomic_exchange(&watch->lock, 1) == 0) {
        if (watch->active) {
            set_timer(&watch->next_tick, slot, 1, 0);
        }
        jprof_unlock(watch);
    }
}

int64_t jprof_take_system_time(uint16_t slot) {
    int32_t id = jprof_threads.id[slot];
    int64_t before = jprof_watches[slot].system_time, all = jprof_read_clock(jprof_thread_clock(id, JPROF_ALL_TICKS));
    jprof_watches[slot].system_time = all - jprof_read_clock(jprof_thread_clock(id, JPROF_USER_TICKS));
    return jprof_watches[slot].system_time - before;
}

void jprof_stop_timers(uint16_t slot) {
    struct jprof_watch *watch = &jprof_watches[slot];
    watch->active = false;
    watch->mode = JPROF_TICKS_ONLY;
    delete_timer(&watch->ticks);
    delete_timer(&watch->next_tick);
    jprof_perf_close(&watch->perf);
    jprof_stop_counters(slot);
}

// A counter's signal that finds the lock taken returns at once, and its return may be the next event that is counted.
static void with_lock(uint16_t slot, void (*change)(uint16_t slot)) {
    sigset_t all, old;
    if (jprof_counters.count != 0) {
        sigemptyset(&all);
        sigaddset(&all, SIGTRAP);
        sigaddset(&all, jprof_timers.signal);
        pthread_sigmask(SIG_BLOCK, &all, &old);
    }
    jprof_lock(&jprof_watches[slot]);
    change(slot);
    jprof_unlock(&jprof_watches[slot]);
    if (jprof_counters.count != 0) {
        pthread_sigmask(SIG_SETMASK, &old, NULL);
    }
}

static void start_timers(uint16_t slot) {
    enum {
        FIRST_HOLD_OFF = 4
    };
    struct jprof_watch *watch = &jprof_watches[slot];
    watch->active = jprof_timers.signal != 0;
    watch->mode = JPROF_TICKS_ONLY;
    watch->random_weight = watch->pending_cpu = watch->pending_wall = watch->seen_cpu = 0;
    watch->hold_off = watch->next_hold_off = FIRST_HOLD_OFF;
    if (jprof_timers.user_ticks_only) {
        jprof_take_system_time(slot);
    }
    if (watch->active && jprof_timers.period != 0) {
        set_timer(&watch->ticks, slot, jprof_first_period(jprof_timers.period), jprof_timers.period);
    }
    jprof_start_counters(slot);
}

static void watch(uint16_t slot) {
    with_lock(slot, start_timers);
}

static void unwatch(uint16_t slot) {
    with_lock(slot, jprof_stop_timers);
    struct jprof_charge wall = {
        .event = JPROF_WALL, .weight = atomic_exchange(&jprof_watches[slot].pending_wall, 0), .flags = JPROF_UNREACHED};
    if (wall.weight > 0) {
        jprof_capture_weight(slot, wall);
    }
}

const struct jprof_engine jprof_signal_engine = {.watch = watch, .unwatch = unwatch};
