// Decides whether the process's limits have room for the agent, and takes its threads if they do.
#include "shim.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIB = 1024 * 1024,
    DESCRIPTORS = 4,         // Go's poller takes two, the control socket one, and files take more for a moment
    JVM_DESCRIPTORS = 32,    // more than a JVM opens as it starts
    JVM_THREADS = 24,        // likewise, besides the collector's thread for each core
    GO_ADDRESSES = 168 * MIB // two arenas of 64 MiB, their index of 32 MiB, and metadata
};

static const struct jprof_shortage no_addresses = {ENOMEM, "too little address space is left; raise ulimit -v or -d"},
                                   no_threads = {EUSERS, "too few threads are left; raise ulimit -u or the pids limit"},
                                   no_descriptors = {EMFILE, "too few file descriptors are left; raise ulimit -n"};

static int cores(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : CPU_SETSIZE;
}

static bool can_open(int count) {
    int fd = eventfd(0, EFD_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool enough = count == 1 || can_open(count - 1);
    close(fd);
    return enough;
}

static int64_t limit_of(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur : INT64_MAX;
}

bool jprof_addresses_are_limited(void) {
    return limit_of(RLIMIT_AS) != INT64_MAX || limit_of(RLIMIT_DATA) != INT64_MAX;
}

// The bytes that the process may still map, or 0 if that is unknown.
static int64_t addresses_left(void) {
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!read(fd, text, sizeof text - 1);
        close(fd);
    }
    long all_pages, data_pages;
    if (sscanf(text, "%ld %*d %*d %*d %*d %ld", &all_pages, &data_pages) != 2) {
        return 0;
    }
    int64_t all = limit_of(RLIMIT_AS) - all_pages * getpagesize();
    int64_t data = limit_of(RLIMIT_DATA) - data_pages * getpagesize();
    return all < data ? all : data;
}

// The address space that refused attempts have left with glibc, which never unmaps an arena. It counts
// towards the JVM's half, or else each attempt would take half of what the one before has left.
static int64_t kept_by_glibc;

// glibc may reserve 64 MiB for a thread at its first malloc, depending on how many such arenas exist. So
// under a limit, each thread allocates as it starts, and what is left is measured again.
static const struct jprof_shortage *fill_pool(int size) {
    bool limited = jprof_addresses_are_limited();
    int64_t rings = (int64_t)(cores() + 7) / 8 * 16 * MIB;
    int64_t needed = limited ? addresses_left() / 2 + kept_by_glibc / 2 + GO_ADDRESSES + rings : 0;
    for (int i = 0; i < size; i++) {
        if (limited && i <= JPROF_POOL_SIZE && addresses_left() < needed) {
            return &no_addresses;
        }
        if (!jprof_pool_add(limited && i < JPROF_POOL_SIZE)) {
            return &no_threads;
        }
    }
    return NULL;
}

const struct jprof_shortage *jprof_check_limits(enum jprof_headroom headroom) {
    bool for_start = headroom == JPROF_FOR_JVM_START;
    if (!can_open(DESCRIPTORS + (for_start ? JVM_DESCRIPTORS : DESCRIPTORS))) {
        return &no_descriptors;
    }
    if (for_start && jprof_addresses_are_limited()) { // the JVM's heap may be of any size
        return &no_addresses;
    }
    int64_t before = jprof_addresses_are_limited() ? addresses_left() : 0;
    // Only starting threads tells how many can be started: the limits count other processes', and may be hidden.
    const struct jprof_shortage *shortage =
        fill_pool(JPROF_POOL_SIZE + (for_start ? JVM_THREADS + cores() : JPROF_POOL_SIZE));
    jprof_pool_shrink(shortage == NULL ? JPROF_POOL_SIZE : 0);
    if (shortage != NULL && before > 0) {
        int64_t after = addresses_left();
        kept_by_glibc += after > 0 && after < before ? before - after : 0;
    }
    return shortage;
}
