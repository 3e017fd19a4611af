#include "capture.h"

#include "../shim/shim.h"

#include <pthread.h>
#include <string.h>
#include <ucontext.h>

enum {
    RED_ZONE = 128,               // a function may keep data this far under its stack pointer
    MAX_NATIVE_STACK = 256 << 10, // of a thread whose stack has no known bounds
    PAGE = 4096,
    ANCHOR = JPROF_REGISTERS,
    SP = 15,
    PC = 16,
};

extern void *__libc_stack_end;

struct jprof_layout jprof_layout;
_Atomic uint64_t jprof_pauses, jprof_collections;
_Atomic uint32_t jprof_label_tables;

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

bool jprof_is_executing(uint16_t slot) {
    uint32_t state = jprof_thread_state(slot) & ~1U;
    return state == JPROF_STATE_IN_JAVA || state == JPROF_STATE_IN_VM;
}

// After an interval, nothing of a thread's is in the cache. Asking ahead lets the misses overlap.
static const char *ahead_of(uint32_t slot) {
    return (const char *)jprof_threads.slot[(slot + 12) % JPROF_MAX_THREADS].vm;
}

uint32_t jprof_next_executing(uint32_t slot, uint32_t end) {
    for (; slot < end && !jprof_is_executing((uint16_t)slot); slot++) {
        __builtin_prefetch(ahead_of(slot) + jprof_layout.state);
    }
    return slot;
}

void jprof_hash_states(uint64_t *hashes, uint32_t slots) {
    const struct jprof_layout *l = &jprof_layout;
    for (uint32_t slot = 0; slot < slots; slot++) {
        const char *next = ahead_of(slot);
        __builtin_prefetch(next + l->anchor);
        __builtin_prefetch(next + l->allocation_top);
        __builtin_prefetch(next + l->state);
        uintptr_t vm = jprof_threads.slot[slot].vm;
        hashes[slot] = 0;
        if (vm != 0) {
            uint64_t mix =
                member(vm, l->anchor) * 31 + member(vm, l->anchor + 8) * 1021 + member(vm, l->allocation_top);
            hashes[slot] = mix << 8 | (uint8_t)member(vm, l->state);
        }
    }
}

int64_t jprof_allocated(uint16_t slot) {
    const struct jprof_layout *l = &jprof_layout;
    uintptr_t vm = jprof_threads.slot[slot].vm;
    uint64_t pauses = jprof_pauses;
    uint64_t bytes = member(vm, l->allocated) + member(vm, l->allocation_top) - member(vm, l->allocation_start);
    // A collection moves the buffer's part into the count.
    return vm != 0 && pauses % 2 == 0 && pauses == jprof_pauses ? (int64_t)bytes : 0;
}

bool jprof_is_entering_monitor(uint16_t slot) {
    return member(jprof_threads.slot[slot].vm, jprof_layout.pending_monitor) != 0;
}

// Without the VM's count, any pause may have unloaded a class.
uint64_t jprof_unloads(void) {
    return jprof_layout.unloads != 0 ? member(jprof_layout.unloads, 0) : jprof_collections;
}

uint64_t jprof_sweeps(void) {
    return jprof_layout.sweeps != 0 ? member(jprof_layout.sweeps, 0) : 0;
}

bool jprof_capture_weight(uint16_t slot, struct jprof_charge charge) {
    struct jprof_sample *sample = (void *)jprof_reserve(slot, JPROF_SAMPLE, sizeof *sample);
    if (sample == NULL) {
        jprof_rings.lost_samples[charge.event] += charge.weight != 0;
        jprof_rings.lost_weight[charge.event] += charge.weight;
        return false;
    }
    sample->charge = charge;
    sample->name_size = sample->labels_size = sample->detail_size = sample->stack_size = 0;
    jprof_commit(&sample->record);
    return true;
}

static bool capture_lost(uint16_t slot, struct jprof_charge charge) {
    charge.flags = JPROF_LOST;
    return charge.weight != 0 && jprof_capture_weight(slot, charge);
}

// Where the VM keeps a mounted thread's id itself, no collector can get in the way.
static uint64_t java_id(uint16_t slot, struct jprof_objects objects, const struct jprof_sample *draft) {
    struct jprof_thread *thread = &jprof_threads.slot[slot];
    if (draft->charge.flags & JPROF_UNMOUNTED) {
        return draft->mounted;
    }
    if (draft->mounted == 0) {
        return thread->java_id;
    }
    return jprof_layout.running_id != 0 ? member(thread->vm, jprof_layout.running_id)
                                        : jprof_mounted_id(objects, thread);
}

// Completes a draft whose context and stack bounds are set, in a record that is not yet committed.
static struct jprof_sample *copy(uint16_t slot, struct jprof_objects objects, struct jprof_sample *draft, uint64_t most,
                                 const struct jprof_detail *detail) {
    char name[JPROF_MAX_NAME];
    uint64_t stack = draft->base - draft->low, frozen = 0;
    if (stack > most) {
        stack = most;
        draft->charge.flags |= JPROF_TRUNCATED;
    } else {
        frozen = jprof_copy_frozen(objects, NULL, JPROF_MAX_STACK);
    }
    jprof_copy_name(objects, name, draft);
    uint64_t id = jprof_label_tables != 0 ? java_id(slot, objects, draft) : 0;
    draft->labels_size = id != 0 ? jprof_copy_labels(id, NULL, JPROF_MAX_LABELS) : 0;
    draft->unloads = jprof_unloads();
    draft->sweeps = jprof_sweeps();
    draft->collections = jprof_collections;
    draft->detail_size = detail != NULL ? detail->size : 0;

    uint64_t size = sizeof *draft + whole_words(draft->name_size) + whole_words(draft->detail_size) + stack + frozen;
    struct jprof_sample *sample = (void *)jprof_reserve(slot, JPROF_SAMPLE, size + whole_words(draft->labels_size));
    if (sample == NULL) {
        return NULL;
    }
    memcpy(&sample->charge, &draft->charge, sizeof *draft - sizeof draft->record);
    char *next = (char *)(sample + 1);
    memcpy(next, name, draft->name_size);
    next += whole_words(draft->name_size);
    if (draft->labels_size != 0) {
        sample->labels_size = jprof_copy_labels(id, next, draft->labels_size);
        next += whole_words(sample->labels_size);
    }
    if (detail != NULL) {
        memcpy(next, detail->text, detail->size);
    }
    next += whole_words(draft->detail_size);
    uint64_t copied = jprof_copy(next, draft->low, stack) & ~(uint64_t)7;
    if (copied == stack && frozen != 0) {
        copied += jprof_copy_frozen(objects, next + stack, frozen);
    }
    sample->stack_size = (uint32_t)copied;
    return sample;
}

static struct jprof_sample *copy_thread(uint16_t slot, uintptr_t vm, struct jprof_sample *draft,
                                        const struct jprof_detail *detail) {
    if (vm == 0) {
        // A stack that seems larger may be another runtime's, whose handler would take a fault in the copy for its own.
        uint64_t rest_of_page = ((draft->context[SP] | (PAGE - 1)) + 1) - draft->low;
        uint64_t most = draft->base - draft->low <= MAX_NATIVE_STACK ? MAX_NATIVE_STACK : rest_of_page;
        return copy(slot, (struct jprof_objects){0}, draft, most, detail);
    }
    uintptr_t array = member(vm, jprof_layout.deopt_array);
    draft->rebuilding = array != 0 ? (uint32_t)member(array, jprof_layout.deopt_count) : 0;
    return copy(slot, jprof_objects_of(vm), draft, JPROF_MAX_STACK, detail);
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

uint64_t jprof_stack_in_use(uint16_t slot, const void *context) {
    struct jprof_sample draft;
    uintptr_t vm = jprof_threads.slot[slot].vm;
    memcpy(draft.context, &((const ucontext_t *)context)->uc_mcontext, sizeof(uint64_t[JPROF_REGISTERS]));
    return vm != 0 && bound(&draft, vm, draft.context[SP]) ? draft.base - draft.low : 0;
}

void jprof_capture_self(uint16_t slot, struct jprof_charge charge, const void *context,
                        const struct jprof_detail *detail) {
    struct jprof_sample draft = {.charge = charge};
    draft.charge.flags = JPROF_INTERRUPTED;
    memcpy(draft.context, &((const ucontext_t *)context)->uc_mcontext, sizeof(uint64_t[JPROF_REGISTERS]));
    jprof_load(draft.context[PC], &draft.code);
    uint64_t sp = draft.context[SP];
    uintptr_t vm = jprof_threads.slot[slot].vm;
    if (vm != 0) {
        read_anchor(vm, &draft.context[ANCHOR]);
        draft.poll = member(vm, jprof_layout.poll);
        draft.charge.flags |= jprof_thread_state(slot) == JPROF_STATE_IN_JAVA ? JPROF_IN_JAVA : 0;
        // Native code may run on a stack of its own, or handle a signal on one.
        if (!bound(&draft, vm, sp)) {
            draft.charge.flags &= (uint16_t)~JPROF_INTERRUPTED;
            if (!bound(&draft, vm, draft.context[ANCHOR])) {
                draft.low = draft.base;
            }
        }
    } else {
        // glibc keeps a thread's descriptor just above its stack, except for the first thread's. The copy stops at any
        // fault.
        draft.low = (sp - RED_ZONE) & ~(uint64_t)7;
        draft.base = (uint64_t)pthread_self();
        if (draft.base < draft.low) {
            draft.base = (uint64_t)__libc_stack_end & ~(uint64_t)7;
        }
    }
    struct jprof_sample *sample = copy_thread(slot, vm, &draft, detail);
    if (sample != NULL) {
        jprof_commit(&sample->record);
    } else {
        capture_lost(slot, charge);
    }
}

bool jprof_capture_other(uint16_t slot, struct jprof_charge charge, const struct jprof_detail *detail) {
    struct jprof_sample draft = {.charge = charge};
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
    struct jprof_sample *sample = copy_thread(slot, vm, &draft, detail);
    if (sample == NULL) {
        return capture_lost(slot, charge) || charge.ref == 0;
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

struct jprof_record *jprof_capture_unmounted(struct jprof_charge charge, const uintptr_t *thread,
                                             const uintptr_t *continuation) {
    enum {
        NO_STACK = 1 << 16
    }; // any address serves as the base of a stack with nothing on it
    struct jprof_sample draft = {.charge = charge, .low = NO_STACK, .base = NO_STACK};
    draft.charge.flags = JPROF_UNMOUNTED;
    struct jprof_objects objects = {.reader.pauses = jprof_pauses};
    atomic_thread_fence(memory_order_acquire);
    objects.thread = *thread;
    objects.continuation = *continuation;
    struct jprof_sample *sample = copy(0, objects, &draft, JPROF_MAX_STACK, NULL);
    if (sample != NULL && (objects.reader.pauses % 2 != 0 || objects.reader.pauses != jprof_pauses)) {
        sample->record.type = JPROF_PADDING;
        jprof_commit(&sample->record);
        return NULL;
    }
    return sample != NULL ? &sample->record : NULL;
}
