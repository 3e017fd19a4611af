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
    int64_t charged; // the reading of the thread's CPU clock up to which samples account for it

    _Atomic int64_t owed;      // CPU time in Java that the sampler has seen, and no sample carries yet
    _Atomic int64_t owed_wall; // the same for wall time
    _Atomic uint32_t signalled, ticks_pay;
    bool ticking;
    int timer;
    int64_t credit;
};

extern struct jprof_watch jprof_watches[JPROF_MAX_THREADS];

struct jprof_timers {
    int64_t interval;
    int64_t period;    // perf's
    uint64_t attr[16]; // a struct perf_event_attr; system headers may be older than its sigtrap
    bool cpu, perf;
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

// perf.c

void jprof_perf_install(void);
bool jprof_perf_watch(uint16_t slot, int64_t first);
void jprof_perf_unwatch(struct jprof_watch *watch);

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
