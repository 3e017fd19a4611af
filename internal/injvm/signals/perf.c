#include "signals.h"

#include "../shim/shim.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = JPROF_PAGE,
    TRAP_FROM_PERF = 6,
    ATTR_PERIOD = 2, // words of struct perf_event_attr
    ATTR_SIGNAL_DATA = 15,
};

static struct sigaction previous;

// A thread's first event has only perf's header page. Most threads never use up a period.
static size_t ring_size(bool steady) {
    return steady ? 2 * PAGE : PAGE;
}

// The mapping keeps the event alive, so the descriptor goes back to the application at once.
bool jprof_perf_open(const uint64_t *common, uint16_t slot, int64_t period, uint64_t tag, size_t size, int protection,
                     char **ring) {
    uint64_t attr[16];
    memcpy(attr, common, sizeof attr);
    attr[ATTR_PERIOD] = (uint64_t)period;
    attr[ATTR_SIGNAL_DATA] = tag;
    int32_t id = jprof_threads.id[slot];
    int fd = (int)syscall(SYS_perf_event_open, attr, id, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) {
        return errno == ESRCH;
    }
    void *mapped = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    syscall(SYS_close, fd); // close() is a cancellation point
    *ring = mapped != MAP_FAILED ? mapped : NULL;
    return *ring != NULL;
}

static bool open_event(uint16_t slot, int64_t period, bool steady) {
    struct jprof_watch *watch = &jprof_watches[slot];
    watch->steady = steady;
    return jprof_perf_open(jprof_timers.attr, slot, period, jprof_tag(slot), ring_size(steady), PROT_READ | PROT_WRITE,
                           &watch->ring);
}

bool jprof_perf_watch(uint16_t slot, int64_t first) {
    jprof_watches[slot].charged = jprof_thread_cpu(jprof_threads.id[slot]) + first - jprof_timers.period;
    return open_event(slot, first, false);
}

void jprof_perf_unwatch(struct jprof_watch *watch) {
    if (watch->ring != NULL) {
        munmap(watch->ring, ring_size(watch->steady));
        watch->ring = NULL;
    }
}

// Linux stops and starts the event's timer at each switch of its thread, which in a virtual machine
// takes as long as the switch itself. The sampler costs a switch nothing.
static bool switches_often(struct jprof_watch *watch, bool first) {
    enum {
        PERIODS = 4,
        OFTEN = 16 * PERIODS
    };
    struct rusage usage;
    if (!jprof_timers.spare_switches || (!first && ++watch->periods < PERIODS) ||
        getrusage(RUSAGE_THREAD, &usage) != 0) {
        return false;
    }
    long before = watch->switches;
    watch->periods = 0;
    watch->switches = usage.ru_nvcsw + usage.ru_nivcsw;
    return !first && watch->switches - before >= OFTEN;
}

// Only a descriptor could change an event's period, so the first sample replaces the event.
static void first_sample(struct jprof_watch *watch, uint16_t slot, int64_t now, void *context) {
    int64_t elapsed = now - watch->charged, period = jprof_timers.period;
    jprof_capture_self(slot, (struct jprof_charge){.weight = elapsed > period ? elapsed : period}, context, NULL);
    watch->charged = now;
    switches_often(watch, true);
    watch->generation++;
    jprof_perf_unwatch(watch);
    if (!open_event(slot, period, true)) {
        jprof_hand_to_sampler(watch);
    }
}

static void steady_sample(struct jprof_watch *watch, uint16_t slot, int64_t now, void *context) {
    enum {
        USER_RECORD = 16
    }; // a header and an empty call chain
    struct perf_event_mmap_page *header = (void *)watch->ring;
    uint64_t head = __atomic_load_n(&header->data_head, __ATOMIC_ACQUIRE), tail = header->data_tail;
    int64_t weight = now - watch->charged, period = jprof_timers.period;
    if (head - tail <= USER_RECORD) {
        jprof_capture_self(slot, (struct jprof_charge){.weight = weight > 0 ? weight : 1}, context, NULL);
    } else {
        // The signal has waited for the return to user mode. Only the periods that ended in the
        // kernel are this sample's: the rest of the last one belongs to the next.
        weight = weight > 2 * period ? weight - weight % period : period;
        uint32_t start = tail % PAGE, size = (uint32_t)(head - tail), first = size < PAGE - start ? size : PAGE - start;
        const char *data = watch->ring + PAGE;
        struct jprof_detail records = {{data + start, data}, {first, size - first}};
        jprof_capture_self(slot, (struct jprof_charge){.weight = weight}, context, &records);
    }
    watch->charged += weight;
    __atomic_store_n(&header->data_tail, head, __ATOMIC_RELEASE);
    if (switches_often(watch, false)) {
        watch->generation++;
        jprof_perf_unwatch(watch);
        jprof_hand_to_sampler(watch);
    }
}

static bool has_records(const struct jprof_watch *watch) {
    const struct perf_event_mmap_page *header = (void *)watch->ring;
    return watch->steady && __atomic_load_n(&header->data_head, __ATOMIC_ACQUIRE) != header->data_tail;
}

// Traps do not queue, so one of any event's may stand for those of all others.
static void on_trap(int signal, siginfo_t *info, void *context) {
    uint64_t tag; // si_perf_data, which follows si_addr
    memcpy(&tag, (char *)&info->si_addr + sizeof info->si_addr, sizeof tag);
    bool timer = jprof_is_tag(tag);
    if (info->si_code != TRAP_FROM_PERF || !(timer || jprof_is_overflow_tag(tag))) {
        jprof_chain(&previous, signal, info, context);
        return;
    }
    int saved = errno;
    struct jprof_watch *watch = timer ? jprof_enter(tag) : jprof_enter_overflow(tag);
    if (watch != NULL) {
        struct timespec now;
        if (watch->ring != NULL && (timer || has_records(watch)) && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0) {
            (watch->steady ? steady_sample : first_sample)(watch, (uint16_t)tag, now.tv_sec * 1000000000L + now.tv_nsec,
                                                           context);
        }
        if (jprof_timers.counters) {
            jprof_overflow_sample((uint16_t)tag, context);
        }
        jprof_unlock(watch);
    }
    errno = saved;
}

// The handler stays for good: a trap may be pending on a thread that has it blocked.
void jprof_perf_install(void) {
    if (jprof_behind_trap == NULL) {
        struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        jprof_sigaction(SIGTRAP, &action, &previous);
        jprof_behind_trap = &previous;
    }
}
