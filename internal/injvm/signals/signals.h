// The signal engine's handlers, and each thread's timers.
#ifndef JPROF_SIGNALS_H
#define JPROF_SIGNALS_H

#include "../capture/capture.h"

#include <signal.h>

struct jprof_watch {
    _Atomic uint32_t lock;       // a handler that finds it taken does nothing
    _Atomic uint32_t generation; // tells a signal that was meant for an earlier timer
    _Atomic uint32_t by_sampler; // perf does not watch the thread

    char *ring; // perf's, which keeps the event alive without a descriptor
    bool steady;
    uint8_t periods; // since switches was read
    long switches;
    int64_t charged; // the reading of the thread's CPU clock up to which samples account for it

    _Atomic int64_t owed;      // CPU time in Java that the sampler has seen, and no sample carries yet
    _Atomic int64_t owed_wall; // the same for wall time
    _Atomic uint32_t signalled, ticks_pay;
    bool ticking, ticks_paid;
    int timer;
    int64_t credit;
};

extern struct jprof_watch jprof_watches[JPROF_MAX_THREADS];

struct jprof_timers {
    int64_t interval;
    int64_t period;    // perf's
    uint64_t attr[16]; // a struct perf_event_attr; system headers may be older than its sigtrap
    bool cpu, perf, counters;
    bool spare_switches; // a thread that switches often goes to the sampler
    _Atomic uint32_t wants_sampler;
};

extern struct jprof_timers jprof_timers;
extern const struct jprof_engine jprof_signal_engine;

// watch.c

// The value that a signal carries.
uint64_t jprof_tag(uint16_t slot);
bool jprof_is_tag(uint64_t tag);
// Locks the watch that a signal is for, if it is still wanted. Otherwise returns NULL.
struct jprof_watch *jprof_enter(uint64_t tag);
void jprof_lock(struct jprof_watch *watch);
void jprof_unlock(struct jprof_watch *watch);
void jprof_hand_to_sampler(struct jprof_watch *watch);
// Gives a part of a period, from 1 to the whole.
int64_t jprof_first_period(int64_t period);

// perf.c

enum {
    JPROF_PAGE = 4096
};

void jprof_perf_install(void);
// Gives a thread an event that sends traps with this tag. For a thread that is gone, it succeeds and sets no ring.
bool jprof_perf_open(const uint64_t *attr, uint16_t slot, int64_t period, uint64_t tag, size_t size, int protection,
                     char **ring);
bool jprof_perf_watch(uint16_t slot, int64_t first);
void jprof_perf_unwatch(struct jprof_watch *watch);

// overflow.c

struct jprof_counter {
    uint64_t attr[16];
    int64_t periods[32];
    uint32_t steps;
    _Atomic uint32_t step; // the index of the period in use
    _Atomic uint32_t taken, refused, throttled;
    _Atomic int64_t since;
};

struct jprof_counters {
    uint32_t count;
    int64_t spacing; // the time between two samples of a counter, in all threads together, that is short enough
    struct jprof_counter counter[JPROF_MAX_COUNTERS];
};

extern struct jprof_counters jprof_counters;

bool jprof_is_overflow_tag(uint64_t tag);
struct jprof_watch *jprof_enter_overflow(uint64_t tag);
void jprof_overflow_watch(uint16_t slot);
// These two need the watch's lock.
void jprof_overflow_sample(uint16_t slot, void *context);
void jprof_overflow_unwatch(uint16_t slot);

// sampler.c

// Returns false if every real-time signal is in use.
bool jprof_sampler_install(void);
// Interrupts the thread now, if it is running Java or the VM's code.
void jprof_sampler_signal(uint16_t slot);
// Interrupts the thread from now on at the kernel's ticks, which no system call can notice.
void jprof_sampler_tick(uint16_t slot);
void jprof_sampler_unwatch(uint16_t slot);

// restart_*.c

// Makes a system call that our signal has just interrupted run again.
void jprof_restart_call(void *context);

#endif
