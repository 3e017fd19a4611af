// The handler of the signal that all timers send. It decides what a sample weighs, and copies the thread.
#include "signals.h"

#include "../shim/shim.h"

#include <errno.h>
#include <sched.h>

void jprof_lock(struct jprof_watch *watch) {
    while (atomic_exchange(&watch->lock, 1) != 0) {
        sched_yield();
    }
}

void jprof_unlock(struct jprof_watch *watch) {
    atomic_store_explicit(&watch->lock, 0, memory_order_release);
}

int jprof_enter_handler(const void *context) {
    int slot = jprof_own_slot();
    if (slot < 0 || atomic_exchange(&jprof_watches[slot].lock, 1) != 0) {
        return -1;
    }
    if (jprof_go_dead) { // nobody is left to read samples
        jprof_stop_timers((uint16_t)slot);
    }
    if (!jprof_watches[slot].active) {
        jprof_unlock(&jprof_watches[slot]);
        return -1;
    }
    jprof_allow_faults(context);
    return slot;
}

// Of very deep stacks, and while the reader is behind, one sample is taken for several. That bounds the
// share of a thread's time that copying takes, and leaves every stack its share of the weight.
static void sample_cpu(uint16_t slot, void *context, int64_t weight, enum jprof_timer timer, bool spare) {
    enum {
        NANOSECONDS_TO_A_BYTE = 8
    };
    struct jprof_watch *watch = &jprof_watches[slot];
    uint64_t bytes = jprof_stack_in_use(slot, context);
    uint64_t one_in = (1 + bytes * NANOSECONDS_TO_A_BYTE / (uint64_t)weight)
                      << jprof_backlog(slot) / (2 * JPROF_WAKE_MARK);
    if (one_in > 1) {
        jprof_timers.thinned = true;
        if (++watch->skipped % one_in != 0) {
            return;
        }
    }
    struct jprof_charge charge = {.weight = weight * (int64_t)one_in, .timer = (uint8_t)timer, .spare = spare};
    jprof_capture_self(slot, charge, context, NULL);
}

// Where the sampler thread samples: in Java and in the VM, but not where a thread has lost its core to a system call.
static bool is_in_java(uint16_t slot, const void *context) {
    return jprof_runs_jvm_code(slot) && !jprof_is_after_syscall(context);
}

static void on_tick(uint16_t slot, void *context, int64_t weight) {
    struct jprof_watch *watch = &jprof_watches[slot];
    bool in_java = is_in_java(slot, context),
         reachable = in_java && watch->hold_off == 0 && watch->mode != JPROF_TICKS_ONLY;
    enum jprof_timer timer = reachable                         ? JPROF_TICK_IN_JAVA
                             : jprof_is_after_syscall(context) ? JPROF_TICK_IN_SYSCALL
                                                               : JPROF_TICK;
    if (in_java) {
        jprof_seen_in_java(slot);
    }
    if (in_java && watch->pending_cpu > 0) {
        sample_cpu(slot, context, atomic_exchange(&watch->pending_cpu, 0), JPROF_OTHER_TIMER, false);
    }
    if (jprof_timers.user_ticks_only) {
        struct jprof_charge system = {.weight = jprof_take_system_time(slot), .flags = JPROF_NOT_SAMPLED};
        if (system.weight > 0) {
            jprof_capture_weight(slot, system);
        }
    } else if (watch->perf.pages != NULL) { // perf samples the rest
        weight = jprof_take_system_time(slot);
    }
    if (weight > 0 && !(reachable && watch->mode == JPROF_BETWEEN_TICKS)) {
        sample_cpu(slot, context, weight, timer, watch->mode == JPROF_REPLACE_TICKS);
    }
}

// A signal that is pending absorbs later ones, so each does the work of all.
static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)signal;
    int saved = errno;
    int entered = jprof_enter_handler(context);
    if (entered >= 0) {
        uint16_t slot = (uint16_t)entered;
        struct jprof_watch *watch = &jprof_watches[slot];
        int64_t random = atomic_exchange(&watch->random_weight, 0);
        if (jprof_is_after_syscall(context) && jprof_thread_state(slot) == JPROF_STATE_IN_NATIVE) {
            jprof_seen_in_native(slot);
        }
        if (random > 0 && is_in_java(slot, context)) {
            sample_cpu(slot, context, random, JPROF_RANDOM, watch->mode == JPROF_CHECK_TICKS);
        }
        if (watch->pending_wall > 0 && jprof_is_executing(slot)) {
            struct jprof_charge charge = {.event = JPROF_WALL, .weight = atomic_exchange(&watch->pending_wall, 0)};
            jprof_capture_self(slot, charge, context, NULL);
        }
        if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &watch->ticks) {
            on_tick(slot, context, jprof_timers.period * (1 + info->si_overrun)); // a long system call overruns
        }
        if (jprof_perf_advance(&watch->perf)) {
            sample_cpu(slot, context, jprof_timers.interval, JPROF_OTHER_TIMER, false);
        }
        jprof_sample_counters(slot, context);
        jprof_unlock(watch);
    }
    if (info->si_code == SI_TKILL) {
        jprof_allow_faults(context);
        jprof_restart_syscall(context);
    }
    errno = saved;
}

static bool claim(int signal) {
    struct sigaction action;
    if (jprof_sigaction(signal, NULL, &action) != 0 ||
        (action.sa_handler != SIG_DFL && action.sa_sigaction != on_signal)) {
        return false;
    }
    if (action.sa_handler == SIG_DFL) {
        action = (struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        sigaddset(&action.sa_mask, SIGTRAP); // a counter's trap would find the watch locked
        jprof_sigaction(signal, &action, NULL);
    }
    jprof_timers.signal = signal;
    return true;
}

// Linux never sends SIGSTKFLT, so no crash reporter or debugger has a use for it. Of the real-time signals the JDK
// takes SIGRTMAX - 2, and programs count from either end. The handler stays for good, since a signal may be pending.
bool jprof_keep_signal(void) {
    bool kept = claim(jprof_timers.signal != 0 ? jprof_timers.signal : SIGSTKFLT);
    for (int signal = SIGRTMAX - 8; !kept && signal > SIGRTMIN; signal--) {
        kept = claim(signal);
    }
    if (!kept) {
        jprof_timers.signal = 0;
    }
    return kept;
}
