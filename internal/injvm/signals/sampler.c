#include "signals.h"

#include "../shim/shim.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sampler_signal;
static int64_t kernel_tick;
static pid_t process;

// The VM's own threads make no call that the application could see interrupted.
static bool may_interrupt(uint16_t slot) {
    if (jprof_threads.slot[slot].vm == 0) {
        return jprof_threads.slot[slot].kind > JPROF_NATIVE;
    }
    return jprof_is_executing(slot);
}

// The kernel's ticks are thinned to one an interval. Each has nearly the same weight, for the reason
// that running.Picker gives, and the sampler's count steers their total.
static void on_tick(struct jprof_watch *watch, uint16_t slot, void *context) {
    enum {
        GAIN = 8
    };
    int64_t nominal = jprof_timers.interval > kernel_tick ? jprof_timers.interval : kernel_tick;
    if ((watch->credit += kernel_tick) < nominal) {
        return;
    }
    watch->credit -= nominal;
    if (!may_interrupt(slot)) {
        jprof_capture_self(slot, (struct jprof_charge){0}, context, NULL);
    } else if (watch->ticks_pay) {
        int64_t weight = nominal + (watch->owed - nominal) / GAIN;
        if (weight > 0) {
            watch->owed -= weight;
            watch->ticks_paid = true;
            jprof_capture_self(slot, (struct jprof_charge){.weight = weight}, context, NULL);
        }
    }
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)signal;
    int saved = errno;
    uint64_t tag = (uint64_t)info->si_value.sival_ptr;
    uint16_t slot = (uint16_t)tag;
    if (info->si_code == SI_QUEUE) {
        jprof_restart_call(context);
        jprof_watches[slot].signalled = 0;
    }
    struct jprof_watch *watch = jprof_enter(tag);
    if (watch != NULL) {
        if (watch->owed_wall > 0 && may_interrupt(slot)) {
            struct jprof_charge charge = {.event = JPROF_WALL, .weight = atomic_exchange(&watch->owed_wall, 0)};
            jprof_capture_self(slot, charge, context, NULL);
        }
        if (watch->by_sampler && info->si_code == SI_TIMER) {
            on_tick(watch, slot, context);
        } else if (watch->by_sampler) {
            // If the thread has left Java by now, its debt waits for a sample that is in Java.
            int64_t weight = may_interrupt(slot) && watch->owed > 0 ? atomic_exchange(&watch->owed, 0) : 0;
            jprof_capture_self(slot, (struct jprof_charge){.weight = weight}, context, NULL);
        }
        jprof_unlock(watch);
    }
    errno = saved;
}

bool jprof_sampler_install(void) {
    // The JDK takes SIGRTMAX - 2, and programs count from either end.
    for (int signal = SIGRTMAX - 8; sampler_signal == 0 && signal > SIGRTMIN; signal--) {
        struct sigaction action;
        if (jprof_sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action = (struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
            sigaddset(&action.sa_mask, SIGTRAP); // a counter's trap would find the watch locked
            sampler_signal = jprof_sigaction(signal, &action, NULL) == 0 ? signal : 0;
        }
    }
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    kernel_tick = resolution.tv_nsec;
    process = getpid();
    return sampler_signal != 0;
}

void jprof_sampler_signal(uint16_t slot) {
    struct jprof_watch *watch = &jprof_watches[slot];
    siginfo_t info = {.si_signo = sampler_signal, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = (void *)jprof_tag(slot);
    // Real-time signals queue, so a thread that blocks this one gets no second.
    if (atomic_exchange(&watch->signalled, 1) == 0 &&
        (!may_interrupt(slot) ||
         syscall(SYS_rt_tgsigqueueinfo, process, jprof_threads.id[slot], sampler_signal, &info) != 0)) {
        watch->signalled = 0;
    }
}

// A CPU timer fires only at a tick that finds its thread running, and on the return to user mode.
// With the shortest period it fires at every such tick.
void jprof_sampler_tick(uint16_t slot) {
    struct jprof_watch *watch = &jprof_watches[slot];
    if (watch->ticking) {
        return;
    }
    jprof_lock(watch);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = sampler_signal};
    event.sigev_value.sival_ptr = (void *)jprof_tag(slot);
    event._sigev_un._tid = jprof_threads.id[slot];
    if (event._sigev_un._tid != 0 &&
        syscall(SYS_timer_create, jprof_thread_clock(event._sigev_un._tid), &event, &watch->timer) == 0) {
        // A timer that is due as it is set fires at once, in the middle of whatever call is running.
        struct itimerspec period = {.it_interval.tv_nsec = 1000, .it_value.tv_nsec = 1000 * 1000};
        syscall(SYS_timer_settime, watch->timer, 0, &period, NULL);
        watch->ticking = true;
    }
    jprof_unlock(watch);
}

void jprof_sampler_unwatch(uint16_t slot) {
    struct jprof_watch *watch = &jprof_watches[slot];
    if (watch->ticking) {
        syscall(SYS_timer_delete, watch->timer);
    }
    // Once ticks have come, they are a fair sample without the little that they are behind or ahead.
    int64_t owed = atomic_exchange(&watch->owed, 0);
    if (owed > (watch->ticks_pay && watch->ticks_paid ? 4 * (jprof_timers.interval + kernel_tick) : 0)) {
        jprof_capture_marker(slot, owed, JPROF_UNREACHED);
    }
    struct jprof_charge wall = {
        .event = JPROF_WALL, .weight = atomic_exchange(&watch->owed_wall, 0), .flags = JPROF_UNREACHED};
    if (wall.weight > 0) {
        jprof_capture_weight(slot, wall);
    }
    watch->ticking = watch->ticks_paid = false;
    watch->by_sampler = watch->ticks_pay = watch->signalled = 0;
}
