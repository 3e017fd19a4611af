#ifndef JPROF_PAUSE_H
#define JPROF_PAUSE_H

#include "../internal/injvm/capture/capture.h"

extern const struct jprof_engine jprof_safepoint_engine;

// Brings one thread to a safepoint, copies the stack of the thread in slot, and lets it go. Returns
// whether there is a sample.
bool jprof_pause_and_copy(uintptr_t thread, uint16_t slot, int64_t weight);

#endif
