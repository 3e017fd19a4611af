#include "capture.h"

#include "../shim/shim.h"

#include <pthread.h>
#include <string.h>
#include <ucontext.h>

enum {
    RED_ZONE = 128,               // a function may keep data this far under its stack pointer
    MAX_NATIVE_STACK = 256 << 10, // of a thread whose stack has no known bounds
    ANCHOR = JPROF_REGISTERS,
    SP = 15,
    PC = 16,
};

struct jprof_layout jprof_layout;
_Atomic uint64_t jprof_pauses, jprof_collections;

// Reads a member of a JavaThread, which may have been freed if it is another thread's.
static uint64_t member(uintptr_t vm, uint64_t offset) {
    uint64_t value = 0;
    jprof_load(vm + offset, &value);
    return value;
}

static uint64_t whole_words(uint64_t size) {
    return (size + 7) & ~(uint64_t)7;
}

uint32_t jprof_thread_state(uint16_t slot) {
    uintptr_t vm = jprof_threads.slot[slot].vm;
    return vm == 0 ? 0 : (uint32_t)member(vm, jprof_layout.state);
}

// Without the VM's count, any pause may have unloaded a class.
uint64_t jprof_unloads(void) {
    return jprof_layout.unloads != 0 ? member(jprof_layout.unloads, 0) : jprof_collections;
}

void jprof_capture_weight(uint16_t slot, int64_t weight, uint32_t flag) {
    struct jprof_sample *sample = (void *)jprof_reserve(slot, JPROF_SAMPLE, sizeof *sample);
    if (sample == NULL) {
        jprof_rings.lost_samples += weight != 0;
        jprof_rings.lost_weight += weight;
        return;
    }
    sample->weight = weight;
    sample->flags = flag;
    sample->name_size = sample->kernel_size = sample->stack_size = 0;
    jprof_commit(&sample->record);
}

// Completes a draft whose context and stack bounds are set, in a record that is not yet committed.
static struct jprof_sample *copy(uint16_t slot, uintptr_t vm, struct jprof_sample *draft,
                                 const struct jprof_kernel_records *kernel) {
    char name[JPROF_MAX_NAME];
    uint64_t stack = draft->base - draft->low, frozen = 0;
    uint64_t most = vm != 0 ? JPROF_MAX_STACK : MAX_NATIVE_STACK;
    if (stack > most) {
        stack = most;
        draft->flags |= JPROF_TRUNCATED;
    }
    if (vm != 0) {
        uintptr_t array = member(vm, jprof_layout.deopt_array);
        draft->rebuilding = array != 0 ? (uint32_t)member(array, jprof_layout.deopt_count) : 0;
        jprof_copy_name(vm, name, draft);
        frozen = draft->flags & JPROF_TRUNCATED ? 0 : jprof_copy_frozen(vm, NULL, JPROF_MAX_STACK);
    }
    draft->unloads = jprof_unloads();
    draft->collections = jprof_collections;
    draft->kernel_size = kernel != NULL ? kernel->size[0] + kernel->size[1] : 0;

    uint64_t size = sizeof *draft + whole_words(draft->name_size) + draft->kernel_size + stack + frozen;
    struct jprof_sample *sample = (void *)jprof_reserve(slot, JPROF_SAMPLE, size);
    if (sample == NULL) {
        return NULL;
    }
    memcpy(&sample->weight, &draft->weight, sizeof *draft - sizeof draft->record);
    char *next = (char *)(sample + 1);
    memcpy(next, name, draft->name_size);
    next += whole_words(draft->name_size);
    for (int i = 0; i < 2 && kernel != NULL; next += kernel->size[i++]) {
        memcpy(next, kernel->piece[i], kernel->size[i]);
    }
    uint64_t copied = jprof_copy(next, draft->low, stack) & ~(uint64_t)7;
    if (copied == stack && frozen != 0) {
        copied += jprof_copy_frozen(vm, next + stack, frozen);
    }
    sample->stack_size = (uint32_t)copied;
    return sample;
}

static void read_anchor(uintptr_t vm, uint64_t *anchor) {
    for (int i = 0; i < 3; i++) {
        anchor[i] = member(vm, jprof_layout.anchor + 8 * (uint64_t)i);
    }
}

// Sets the part of a Java thread's stack to copy. False if sp is not on that stack.
static bool bound(struct jprof_sample *draft, uintptr_t vm, uint64_t sp) {
    draft->base = member(vm, jprof_layout.stack_base);
    draft->low = (sp - RED_ZONE) & ~(uint64_t)7;
    return sp < draft->base && draft->base - sp <= member(vm, jprof_layout.stack_size);
}

void jprof_capture_self(uint16_t slot, int64_t weight, const void *context, const struct jprof_kernel_records *kernel) {
    struct jprof_sample draft = {.weight = weight, .flags = JPROF_INTERRUPTED};
    memcpy(draft.context, &((const ucontext_t *)context)->uc_mcontext, sizeof(uint64_t[JPROF_REGISTERS]));
    jprof_load(draft.context[PC], &draft.code);
    uint64_t sp = draft.context[SP];
    uintptr_t vm = jprof_threads.slot[slot].vm;
    if (vm != 0) {
        read_anchor(vm, &draft.context[ANCHOR]);
        draft.flags |= jprof_thread_state(slot) == JPROF_STATE_IN_JAVA ? JPROF_IN_JAVA : 0;
        // Native code may run on a stack of its own, or handle a signal on one.
        if (!bound(&draft, vm, sp)) {
            draft.flags &= ~(uint32_t)JPROF_INTERRUPTED;
            if (!bound(&draft, vm, draft.context[ANCHOR])) {
                draft.low = draft.base;
            }
        }
    } else {
        // glibc keeps a thread's descriptor just above its stack. The copy stops at any fault.
        draft.low = (sp - RED_ZONE) & ~(uint64_t)7;
        draft.base = (uint64_t)pthread_self();
        if (draft.base < draft.low) {
            draft.base = UINT64_MAX;
        }
    }
    struct jprof_sample *sample = copy(slot, vm, &draft, kernel);
    if (sample != NULL) {
        jprof_commit(&sample->record);
    } else if (weight != 0) {
        jprof_capture_weight(slot, weight, JPROF_LOST);
    }
}

bool jprof_capture_other(uint16_t slot, int64_t weight, uint32_t flags) {
    struct jprof_sample draft = {.weight = weight, .flags = flags};
    uintptr_t vm = jprof_threads.slot[slot].vm;
    uint64_t *anchor = &draft.context[ANCHOR], after[3];
    if (vm == 0) {
        return false;
    }
    read_anchor(vm, anchor);
    // Outside Java, a thread without an anchor has no Java frames.
    if (anchor[0] == 0 ? jprof_thread_state(slot) == JPROF_STATE_IN_JAVA : !bound(&draft, vm, anchor[0])) {
        return false;
    }
    struct jprof_sample *sample = copy(slot, vm, &draft, NULL);
    if (sample == NULL) {
        jprof_capture_weight(slot, weight, JPROF_LOST);
        return true;
    }
    atomic_thread_fence(memory_order_acquire);
    read_anchor(vm, after);
    // The VM fills in a missing pc whenever it walks the stack.
    bool still = after[0] == anchor[0] && (after[1] == anchor[1] || anchor[1] == 0) && after[2] == anchor[2] &&
                 jprof_threads.slot[slot].vm == vm &&
                 (after[0] != 0 || jprof_thread_state(slot) != JPROF_STATE_IN_JAVA);
    if (!still) {
        sample->record.type = JPROF_PADDING;
    }
    jprof_commit(&sample->record);
    return still;
}
