// The sampler thread takes samples at random moments, of those threads only for which ticks are not enough. It is C
// because each wake-up of a goroutine also wakes the Go runtime's monitor, and costs several times as much.
#include "signals.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct jprof_sampler jprof_sampler;

// A signal takes some microseconds to arrive, in which its thread may enter a system call. So a thread that is seen in
// native code gets none for a while, and each time for twice as long. So a few calls at its start delay it little, and
// frequent calls keep it from being signalled at all.
void jprof_seen_in_native(uint16_t slot) {
    enum {
        LONGEST = 1024
    };
    struct jprof_watch *watch = &jprof_watches[slot];
    int32_t next = watch->next_hold_off;
    watch->hold_off = watch->next_hold_off = next < LONGEST ? 2 * next : LONGEST;
}

void jprof_seen_in_java(uint16_t slot) {
    int32_t left = jprof_watches[slot].hold_off;
    if (left > 0) {
        atomic_compare_exchange_strong(&jprof_watches[slot].hold_off, &left, left - 1);
    }
}

// The VM's own threads make no call that the application could see interrupted.
bool jprof_runs_jvm_code(uint16_t slot) {
    const struct jprof_thread *thread = &jprof_threads.slot[slot];
    return thread->vm != 0 ? jprof_is_executing(slot) : thread->kind > JPROF_NATIVE;
}

static bool send_signal(uint16_t slot) {
    pid_t process = getpid();
    return jprof_runs_jvm_code(slot) && syscall(SYS_tgkill, process, jprof_threads.id[slot], jprof_timers.signal) == 0;
}

bool jprof_interrupt(uint16_t slot) {
    return jprof_watches[slot].hold_off == 0 && send_signal(slot);
}

// Java time of a thread that may not be interrupted goes to its next tick in Java, or to a marker if none comes.
static void leave_to_ticks(uint16_t slot, int64_t weight) {
    enum {
        MOST_TICKS = 16
    };
    if ((jprof_watches[slot].pending_cpu += weight) > MOST_TICKS * jprof_timers.period) {
        weight = atomic_exchange(&jprof_watches[slot].pending_cpu, 0);
        jprof_capture_weight(slot, (struct jprof_charge){.weight = weight, .flags = JPROF_NOT_SAMPLED});
    }
}

// span is the time that the look stands for, and woke is when the sampler got its core.
static void look(uint16_t slot, enum jprof_mode mode, int64_t span, int64_t woke) {
    enum {
        ONE_LOOK = 50 * 1000 // of the sampler's, by which a thread that has been running can be behind
    };
    struct jprof_watch *watch = &jprof_watches[slot];
    int32_t id = jprof_threads.id[slot];
    bool native = jprof_thread_state(slot) == JPROF_STATE_IN_NATIVE;
    if (!native && !jprof_runs_jvm_code(slot)) {
        return;
    }
    int64_t cpu = jprof_thread_cpu(id), ran = cpu - watch->seen_cpu, passed = woke - watch->seen_at;
    watch->seen_cpu = cpu;
    watch->seen_at = woke;
    // A call that has ended while the clock was read is too short for a signal to disturb.
    if (native && jprof_thread_state(slot) == JPROF_STATE_IN_NATIVE) {
        jprof_seen_in_native(slot);
    }
    if (ran <= 0 || (native && mode != JPROF_REPLACE_TICKS)) {
        return;
    }
    // Only a thread that was running counts: on another core, or on the one that the sampler has taken from it.
    enum jprof_verdict displaced = JPROF_NO;
    if (jprof_thread_cpu(id) == cpu) {
        displaced = ran >= passed - ONE_LOOK && mode != JPROF_REPLACE_TICKS ? JPROF_YES : jprof_was_displaced(id, woke);
        // Outside Java, it may have left the core to the sampler by going to sleep.
        if (displaced == JPROF_NO || ((native || jprof_threads.slot[slot].vm == 0) && !jprof_is_runnable(id))) {
            return;
        }
    }
    // A late look stands for no more than the thread has run.
    int64_t weight = ran < jprof_timers.interval ? jprof_timers.interval : ran < span ? ran : span;
    // A thread that is waiting for the sampler's core cannot enter a system call before the signal is there.
    bool safe = watch->hold_off == 0 || (displaced == JPROF_YES && mode == JPROF_REPLACE_TICKS);
    if (native) { // its Java frames stand still, so no signal is needed
        jprof_capture_other(slot, (struct jprof_charge){.weight = weight, .timer = JPROF_RANDOM}, NULL);
        return;
    }
    jprof_seen_in_java(slot);
    if (!safe && mode == JPROF_REPLACE_TICKS) {
        leave_to_ticks(slot, weight);
    } else if (safe && atomic_fetch_add(&watch->random_weight, weight) == 0 && !send_signal(slot)) {
        watch->random_weight = 0;
    }
}

static void look_at_all(int64_t span, int64_t woke) {
    for (uint32_t i = 0; i < jprof_sampler.count; i++) {
        uint16_t slot = jprof_sampler.slots[i];
        struct jprof_watch *watch = &jprof_watches[slot];
        enum jprof_mode mode = watch->mode;
        int64_t intervals = mode == JPROF_CHECK_TICKS ? JPROF_INTERVALS_TO_A_CHECK : 1;
        watch->since_check += span;
        if (mode != JPROF_TICKS_ONLY && watch->since_check >= intervals * jprof_timers.interval) {
            look(slot, mode, watch->since_check, woke);
            watch->since_check = 0;
        }
    }
}

void jprof_set_sampler_period(int64_t period) {
    if (atomic_exchange(&jprof_sampler.period, period) != period) {
        jprof_sampler.changes++;
        syscall(SYS_futex, &jprof_sampler.changes, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
}

// Gives a random moment in a period. Those of successive periods are spread evenly between two ticks, which is where
// ticks themselves cannot see.
static int64_t random_moment(int64_t start, int64_t period, int64_t now) {
    static unsigned short seed[3];
    static _Atomic uint64_t phase;
    int64_t tick = jprof_timers.tick, due = start + (int64_t)(erand48(seed) * (double)period);
    if (period >= tick) {
        due = due > now ? due : now;
        due += (jprof_next_part(&phase, tick) + tick - due % tick) % tick;
    }
    return due;
}

// It looks once in each period, so that no program can fall into step with it.
void jprof_run_sampler(void) {
    prctl(PR_SET_TIMERSLACK, 1);
    for (int64_t start = jprof_now();;) {
        uint32_t changes = jprof_sampler.changes;
        int64_t period = jprof_sampler.period, due = random_moment(start, period, jprof_now());
        if (period < 0) {
            return;
        }
        struct timespec until = {due / 1000000000, due % 1000000000};
        syscall(SYS_futex, &jprof_sampler.changes, FUTEX_WAIT_BITSET_PRIVATE, changes, period != 0 ? &until : NULL,
                NULL, FUTEX_BITSET_MATCH_ANY);
        int64_t now = jprof_now();
        if (period == 0 || changes != jprof_sampler.changes) {
            start = now;
        } else if (now >= due) {
            int64_t span = period * (1 + (now - due) / period);
            look_at_all(span, now);
            start += span;
        }
    }
}
