#include "capture.h"

#include "../shim/shim.h"

#include <string.h>

// A collector may move any of these objects right after the sample, so they are copied with it. No
// barrier can run here: every read is guarded, and what may be outdated is not trusted.

enum {
    MAX_CHUNKS = 1 << 14
};

static uint64_t load(struct jprof_reader *r, uintptr_t address) {
    uint64_t value = 0;
    r->failed = r->failed || address < 4096 || !jprof_load(address, &value);
    return value;
}

// Loads the aligned word around 32 bits, which cannot cross into an unmapped page.
static uint32_t load32(struct jprof_reader *r, uintptr_t address) {
    return (uint32_t)(load(r, address & ~(uintptr_t)7) >> 8 * (address & 7));
}

static uintptr_t newest_copy(struct jprof_reader *r, uintptr_t object) {
    enum {
        FORWARDED = 3
    };
    uint64_t header = jprof_layout.forwarding && object != 0 ? load(r, object) : 0;
    return (header & FORWARDED) == FORWARDED && header > FORWARDED ? header & ~(uint64_t)FORWARDED : object;
}

static uintptr_t wide_reference(struct jprof_reader *r, uintptr_t address) {
    uint64_t bits = load(r, address);
    r->doubtful =
        r->doubtful || (jprof_layout.bad_mask != 0 && bits >> 16 != 0 && (bits & load(r, jprof_layout.bad_mask)));
    if (jprof_layout.coloured) {
        // One of bits 12 to 15 is set, and the address begins just above it.
        bits = (bits & 0xf000) != 0 ? bits >> (64 - __builtin_clzll(bits & 0xf000)) : 0;
    }
    return newest_copy(r, bits);
}

static uintptr_t reference(struct jprof_reader *r, uintptr_t object, uint64_t offset) {
    if (!jprof_layout.compressed) {
        return wide_reference(r, object + offset);
    }
    uint64_t bits = load32(r, object + offset);
    return newest_copy(r, bits == 0 ? 0 : jprof_layout.base + (bits << jprof_layout.shift));
}

// A thread in native code runs on while a pause moves objects.
static bool undisturbed(const struct jprof_reader *r) {
    return !r->failed && r->pauses % 2 == 0 && r->pauses == jprof_pauses;
}

static uintptr_t continuation_entry(struct jprof_reader *r, uintptr_t vm) {
    return jprof_layout.continuation_entry != 0 ? load(r, vm + jprof_layout.continuation_entry) : 0;
}

bool jprof_is_mounted(uintptr_t vm) {
    return continuation_entry(&(struct jprof_reader){0}, vm) != 0;
}

struct jprof_objects jprof_objects_of(uintptr_t vm) {
    const struct jprof_layout *l = &jprof_layout;
    struct jprof_objects objects = {.reader.pauses = jprof_pauses};
    struct jprof_reader *r = &objects.reader;
    uintptr_t entry = continuation_entry(r, vm), holder = vm + (entry != 0 ? l->virtual_thread : l->object);
    objects.thread = wide_reference(r, l->object_is_handle ? load(r, holder) : holder);
    objects.continuation = entry != 0 ? newest_copy(r, load(r, entry + l->continuation)) : 0;
    return objects;
}

// An id never changes, so an outdated copy of the thread has it too, until its memory is used again. A mount brings
// the reference up to date, so by then the thread has most likely been on this carrier since its last sample.
uint64_t jprof_mounted_id(struct jprof_objects objects, struct jprof_thread *carrier) {
    enum {
        CLASS = 8
    };
    struct jprof_reader *r = &objects.reader;
    uint64_t id = load(r, objects.thread + jprof_layout.thread_id);
    uint32_t class = load32(r, objects.thread + CLASS);
    if (!r->failed &&
        (class == carrier->mounted_class || carrier->mounted_class == 0 || (!r->doubtful && undisturbed(r)))) {
        carrier->mounted_class = class;
        carrier->mounted_id = id;
    }
    return carrier->mounted_id;
}

void jprof_copy_name(struct jprof_objects objects, char *to, struct jprof_sample *sample) {
    const struct jprof_layout *l = &jprof_layout;
    struct jprof_reader r = objects.reader;
    uintptr_t thread = objects.thread;
    if (objects.continuation != 0) {
        uint64_t id = load(&r, thread + l->thread_id);
        sample->mounted = id != 0 && undisturbed(&r) ? id : UINT64_MAX;
    }
    uintptr_t string = reference(&r, thread, l->thread_name);
    uintptr_t array = reference(&r, string, l->string_value);
    uint64_t size = load32(&r, array + l->array_length);
    bool wide = l->string_coder == 0 || (uint8_t)load32(&r, string + l->string_coder) != 0;
    size *= l->string_coder == 0 ? 2 : 1;
    size = size < JPROF_MAX_NAME ? size : JPROF_MAX_NAME;
    if (!r.failed && !r.doubtful && jprof_copy(to, array + l->array_data, size) == size && undisturbed(&r)) {
        sample->charge.flags |= JPROF_NAMED | (wide ? JPROF_WIDE_NAME : 0);
        sample->name_size = (uint32_t)size;
    }
}

static void put(char *to, uint64_t at, uint64_t word) {
    if (to != NULL) {
        memcpy(to + at, &word, sizeof word);
    }
}

// A doubtful chunk is copied all the same: an outdated copy holds the same frames until its page is
// used again, and a walk rejects anything that is not a whole chain of frames.
uint64_t jprof_copy_frozen(struct jprof_objects objects, char *to, uint64_t room) {
    enum {
        LINK_WORDS = 2
    };
    const struct jprof_layout *l = &jprof_layout;
    struct jprof_reader r = objects.reader;
    if (objects.continuation == 0) {
        return 0;
    }
    uint64_t used = 0;
    uintptr_t chunk = reference(&r, objects.continuation, l->tail);
    for (int n = 0; chunk != 0 && !r.failed; n++, chunk = reference(&r, chunk, l->chunk_parent)) {
        uint64_t sp = load32(&r, chunk + l->chunk_sp);
        uint64_t bottom = l->chunk_bottom != 0
                              ? load32(&r, chunk + l->chunk_bottom)
                              : load32(&r, chunk + l->chunk_size) - load32(&r, chunk + l->chunk_arguments);
        r.failed = r.failed || n == MAX_CHUNKS;
        if (sp >= bottom) {
            continue;
        }
        uint64_t size = 8 * (bottom - sp + LINK_WORDS);
        uintptr_t frames = chunk + l->chunk_stack + 8 * (sp - LINK_WORDS);
        if (used + size + 16 > room || (to != NULL && jprof_copy(to + used + 8, frames, size) != size)) {
            r.failed = true;
            break;
        }
        put(to, used, size);
        used += 8 + size;
    }
    if (to != NULL && !undisturbed(&r) && !r.failed) {
        used = 0;
    }
    put(to, used, undisturbed(&r) ? 0 : UINT64_MAX);
    return used + 8;
}
