#include "pause.h"

#include "../jvmti/calls.h"

const struct jprof_engine jprof_safepoint_engine = {.wants_references = true};

// All three steps are one C call, so no pause or failure of Go's can leave the thread suspended.
bool jprof_pause_and_copy(uintptr_t thread, uint16_t slot, int64_t weight) {
    struct jprof_charge charge = {.weight = weight};
    uint32_t state = jprof_thread_state(slot);
    // Outside Java, a thread's Java frames stand still without our help.
    if ((state == JPROF_STATE_IN_NATIVE || state == JPROF_STATE_BLOCKED) && jprof_capture_other(slot, charge, NULL)) {
        return true;
    }
    jvmtiError error = jprof_SuspendThread((jthread)thread);
    bool copied = jprof_capture_other(slot, charge, NULL);
    // A thread that someone else had suspended stays so.
    if (error == JVMTI_ERROR_NONE) {
        jprof_ResumeThread((jthread)thread);
    }
    return copied;
}
