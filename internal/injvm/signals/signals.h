// The signal engine's handler, and each thread's timers.
#ifndef JPROF_SIGNALS_H
#define JPROF_SIGNALS_H

#include "../capture/capture.h"

#include <signal.h>

// What the sampler thread does about a thread.
enum jprof_mode {
    JPROF_TICKS_ONLY,
    JPROF_CHECK_TICKS,   // a few samples at random moments, to compare the ticks with
    JPROF_BETWEEN_TICKS, // the interval is shorter than a tick, so it samples Java code; ticks sample the rest
    JPROF_REPLACE_TICKS  // the thread runs in step with the ticks, so it takes all samples
};

struct jprof_timer_id {
    bool exists;
    int id;
};

// A perf event. Its mapped ring keeps it alive without a descriptor.
struct jprof_perf_ring {
    char *pages; // NULL if there is no event
    uint64_t head;
};

// One thread's timers.
struct jprof_watch {
    _Atomic uint32_t lock; // a handler that finds it taken does nothing
    bool active;
    struct jprof_timer_id ticks, next_tick;
    struct jprof_perf_ring perf;
    int64_t system_time; // of the ticks that have found it in the kernel, at its last sample
    uint32_t skipped;    // samples since the last one that was taken

    _Atomic uint32_t mode;
    // How often it must still be seen in Java before it may be interrupted, and how often after its next native call.
    _Atomic int32_t hold_off, next_hold_off;
    int64_t seen_at, seen_cpu, since_check; // the sampler thread's own
    // Weights that wait for a sample: at the signal that is under way, at the next tick in Java, and at either.
    _Atomic int64_t random_weight, pending_cpu, pending_wall;
};

extern struct jprof_watch jprof_watches[JPROF_MAX_THREADS];

struct jprof_timers {
    int64_t interval, tick;
    int64_t period; // of a thread's timer on its ticks; 0 without the event cpu
    bool user_ticks_only;
    uint64_t most;            // timers at once
    _Atomic uint32_t refused; // a thread has got none
    _Atomic int32_t signal;
    _Atomic uint32_t thinned; // samples have been left out because of their cost
};

extern struct jprof_timers jprof_timers;
extern const struct jprof_engine jprof_signal_engine;

// handler.c

// Puts the handler on a signal that nobody uses, unless it still has one. Returns false if there is none.
bool jprof_keep_signal(void);
// Locks the calling thread's watch and returns its slot, or -1 if no sample is wanted.
int jprof_enter_handler(const void *context);
void jprof_lock(struct jprof_watch *watch);
void jprof_unlock(struct jprof_watch *watch);

// ticks.c

// Each gives a part of a period, from 1 to the whole.
int64_t jprof_next_part(_Atomic uint64_t *series, int64_t whole);
int64_t jprof_first_period(int64_t period);
// Interrupts the thread once, at the next tick that finds it running.
void jprof_interrupt_at_tick(uint16_t slot);
// Gives the time of the ticks that have found the thread in the kernel since the last call.
int64_t jprof_take_system_time(uint16_t slot);
// Needs the watch's lock.
void jprof_stop_timers(uint16_t slot);

// sampler.c

enum {
    JPROF_INTERVALS_TO_A_CHECK = 8
};

struct jprof_sampler {
    _Atomic uint32_t count;
    uint16_t slots[JPROF_MAX_THREADS]; // of the threads that have a mode
    _Atomic int64_t period;            // 0 while there are none; negative ends the thread
    _Atomic uint32_t changes;
};

extern struct jprof_sampler jprof_sampler;

void jprof_run_sampler(void);
void jprof_set_sampler_period(int64_t period);
// Tell the sampler where a thread has been seen.
void jprof_seen_in_native(uint16_t slot);
void jprof_seen_in_java(uint16_t slot);
// Reports whether a thread is in Java or in the VM, or is one of the VM's own.
bool jprof_runs_jvm_code(uint16_t slot);
// Signals a thread now, unless that could disturb a system call.
bool jprof_interrupt(uint16_t slot);

// perf.c

enum {
    JPROF_PAGE = 4096
};

// Opens an event that signals the thread at the end of each period. For a thread that is gone it succeeds, with no
// ring.
bool jprof_perf_open(struct jprof_perf_ring *ring, const void *attr, uint16_t slot, int64_t period);
void jprof_perf_close(struct jprof_perf_ring *ring);
// Reports whether the event has written a record since the last call.
bool jprof_perf_advance(struct jprof_perf_ring *ring);
// Gives a thread a perf timer for its time in user mode, or with NULL takes it away.
bool jprof_set_perf_timer(uint16_t slot, const void *attr);
void jprof_install_trap_handler(void);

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

bool jprof_reserve_counter(uint32_t i);
// These need the watch's lock.
void jprof_start_counters(uint16_t slot);
void jprof_sample_counters(uint16_t slot, void *context);
void jprof_stop_counters(uint16_t slot);

// syscall_*.c

// Reports whether a signal has arrived just as a system call returned.
bool jprof_is_after_syscall(const void *context);
// Makes a system call that our signal has just interrupted run again.
void jprof_restart_syscall(void *context);

#endif
