#include "signals.h"

// The signal engine does not start on arm64, whose frames jprof cannot walk.
void jprof_restart_call(void *context) {
    (void)context;
}
