// An agent that shows the least that a timer with interrupts of its own costs: each thread gets a signal after every
// period of its CPU time, and the handler does nothing. Its option is the period in nanoseconds.
#include <dirent.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void on_trap(int signal) {
    (void)signal;
}

int Agent_OnAttach(void *vm, char *period, void *reserved) {
    (void)vm, (void)reserved;
    struct perf_event_attr attr = {.size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
    attr.sample_period = strtoull(period, NULL, 10);
    attr.sigtrap = attr.remove_on_exec = 1;
    signal(SIGTRAP, on_trap);
    DIR *threads = opendir("/proc/self/task");
    int opened = 0;
    for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
        int id = atoi(entry->d_name);
        opened += id != 0 && syscall(SYS_perf_event_open, &attr, id, -1, -1, PERF_FLAG_FD_CLOEXEC) >= 0;
    }
    closedir(threads);
    return opened == 0;
}
