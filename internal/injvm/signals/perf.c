// perf events that interrupt their thread. One that counts only in user mode sends the timers' signal, which then
// cannot arrive during a system call. One that counts in the kernel needs perf's SIGTRAP, which waits for user mode.
#include "signals.h"

#include "../shim/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RING_SIZE = 2 * JPROF_PAGE,
    TRAP_FROM_PERF = 6,
    ATTR_SIGNAL_DATA = 15, // a word of struct perf_event_attr that older system headers lack
};

static struct sigaction previous;

// Only a signal that does not queue will do. If a queue is full, the kernel sends SIGIO, which ends the process.
static bool send_signal(int fd, int32_t id) {
    struct f_owner_ex owner = {F_OWNER_TID, id};
    return jprof_timers.signal == SIGSTKFLT && fcntl(fd, F_SETOWN_EX, &owner) == 0 &&
           fcntl(fd, F_SETSIG, SIGSTKFLT) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

// The ring is mapped for reading only, so the kernel writes over old records and loses no new one. The descriptor
// goes back to the application at once.
bool jprof_perf_open(struct jprof_perf_ring *ring, const void *common, uint16_t slot, int64_t period) {
    union {
        struct perf_event_attr fields;
        uint64_t words[16];
    } attr = {.words = {0}};
    memcpy(attr.words, common, ((const struct perf_event_attr *)common)->size);
    attr.fields.sample_period = (uint64_t)period;
    attr.words[ATTR_SIGNAL_DATA] = attr.fields.exclude_kernel ? 0 : (uintptr_t)&previous;
    jprof_perf_close(ring);
    int fd = jprof_open_perf_event(&attr, jprof_threads.id[slot]);
    if (fd < 0) {
        return errno == ESRCH;
    }
    if (!attr.fields.exclude_kernel || send_signal(fd, jprof_threads.id[slot])) {
        void *pages = mmap(NULL, RING_SIZE, PROT_READ, MAP_SHARED, fd, 0);
        *ring = (struct jprof_perf_ring){.pages = pages != MAP_FAILED ? pages : NULL};
    }
    syscall(SYS_close, fd); // close() is a cancellation point
    return ring->pages != NULL;
}

void jprof_perf_close(struct jprof_perf_ring *ring) {
    if (ring->pages != NULL) {
        munmap(ring->pages, RING_SIZE);
        ring->pages = NULL;
    }
}

bool jprof_perf_advance(struct jprof_perf_ring *ring) {
    uint64_t before = ring->head;
    if (ring->pages != NULL) {
        ring->head = __atomic_load_n(&((struct perf_event_mmap_page *)ring->pages)->data_head, __ATOMIC_ACQUIRE);
    }
    return ring->head != before;
}

bool jprof_set_perf_timer(uint16_t slot, const void *attr) {
    struct jprof_watch *watch = &jprof_watches[slot];
    jprof_lock(watch);
    if (attr == NULL) {
        jprof_perf_close(&watch->perf);
    } else if (watch->active && watch->perf.pages == NULL) {
        jprof_perf_open(&watch->perf, attr, slot, jprof_timers.interval);
        jprof_take_system_time(slot);
    }
    bool running = watch->perf.pages != NULL;
    jprof_unlock(watch);
    return running;
}

static void on_trap(int signal, siginfo_t *info, void *context) {
    void *data; // si_perf_data, which follows si_addr
    memcpy(&data, (char *)&info->si_addr + sizeof info->si_addr, sizeof data);
    if (info->si_code != TRAP_FROM_PERF || data != &previous) {
        jprof_chain(&previous, signal, info, context);
        return;
    }
    int saved = errno, slot = jprof_enter_handler(context);
    if (slot >= 0) {
        jprof_sample_counters((uint16_t)slot, context);
        jprof_unlock(&jprof_watches[slot]);
    }
    errno = saved;
}

// The handler stays for good: a trap may be pending on a thread that has it blocked.
void jprof_install_trap_handler(void) {
    if (jprof_behind_trap == NULL) {
        struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        sigaddset(&action.sa_mask, jprof_timers.signal); // a tick would find the watch locked
        jprof_sigaction(SIGTRAP, &action, &previous);
        jprof_behind_trap = &previous;
    }
}
