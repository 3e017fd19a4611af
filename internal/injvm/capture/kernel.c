// What the kernel knows of threads: their clocks, their scheduling and their perf events.
#include "capture.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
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

// Reads the beginning of one of a thread's files in /proc. The text is empty if that fails.
static void read_proc(int32_t id, const char *file, char *text, size_t room) {
    snprintf(text, room, "/proc/self/task/%d/%s", id, file);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, text, room - 1) : 0;
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0) {
        close(fd);
    }
}

bool jprof_is_runnable(int32_t id) {
    char text[48]; // the id, the name in brackets, the state, and then only numbers
    read_proc(id, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end != NULL && strncmp(name_end, ") R", 3) == 0;
}

// Gives the time at which a thread last began or ceased to run, on its core's clock, or -1.
static int64_t last_switch(int32_t id) {
    char text[256];
    read_proc(id, "sched", text, sizeof text);
    const char *line = strstr(text, "\nse.exec_start");
    long long milliseconds, nanoseconds;
    if (line == NULL || sscanf(line, " se.exec_start : %lld.%lld", &milliseconds, &nanoseconds) != 2) {
        return -1;
    }
    return milliseconds * 1000000 + nanoseconds;
}

// The scheduler gives both threads of a switch the same time. The caller's moves on whenever its own time is counted.
enum jprof_verdict jprof_was_displaced(int32_t id, int64_t woke) {
    enum {
        WAKING = 10 * 1000
    };
    int64_t other = last_switch(id), own = last_switch(jprof_own_id());
    if (own < 0) {
        return JPROF_UNKNOWN;
    }
    return own >= other && own - other <= jprof_now() - woke + WAKING ? JPROF_YES : JPROF_NO;
}

int jprof_open_perf_event(const void *attr, int32_t id) {
    return (int)syscall(SYS_perf_event_open, attr, id, -1, -1, PERF_FLAG_FD_CLOEXEC);
}
