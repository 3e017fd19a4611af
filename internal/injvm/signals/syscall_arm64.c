#include "signals.h"

// The signal engine does not start on arm64, whose frames jprof cannot walk.
bool jprof_is_after_syscall(const void *context) {
    (void)context;
    return false;
}

void jprof_restart_syscall(void *context) {
    (void)context;
}
