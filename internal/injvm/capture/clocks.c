// The clocks and the perf events of threads.
#include "capture.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

clockid_t jprof_thread_clock(int32_t id, enum jprof_clock clock) {
    enum {
        PER_THREAD = 4
    };
    return (clockid_t)(~(uint32_t)id << 3 | PER_THREAD | clock);
}

int64_t jprof_read_clock(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * 1000000000L + time.tv_nsec : -1;
}

int64_t jprof_now(void) {
    return jprof_read_clock(CLOCK_MONOTONIC);
}

// Returns -1 for a thread that is gone.
int64_t jprof_thread_cpu(int32_t id) {
    return id != 0 ? jprof_read_clock(jprof_thread_clock(id, JPROF_EXACT)) : -1;
}

int jprof_open_perf_event(const void *attr, int32_t id) {
    return (int)syscall(SYS_perf_event_open, attr, id, -1, -1, PERF_FLAG_FD_CLOEXEC);
}
