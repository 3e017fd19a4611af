#include "capture.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_SLEEP = 1000 * 1000, // in which a writer can finish the record that is left unread
    SMALL_RECORD = 1 << 10,
    LARGE_LIMIT = JPROF_RING_SIZE - (2 << 20), // the rest is for small records
};

struct jprof_rings jprof_rings = {.wake_mark = JPROF_WAKE_MARK};

// A thread always writes to the same ring, so its records stay in order.
static struct jprof_ring *ring_of(uint16_t slot) {
    return &jprof_rings.ring[slot % jprof_rings.count];
}

static void stamp(const struct jprof_ring *ring, struct jprof_record *record) {
    uint64_t offset = (uint64_t)((char *)record - ring->data);
    atomic_store_explicit(&record->stamp, jprof_rings.secret ^ offset, memory_order_release);
}

struct jprof_record *jprof_reserve(uint16_t slot, uint16_t type, uint64_t size) {
    struct jprof_ring *ring = ring_of(slot);
    size = (size + JPROF_RECORD_ALIGN - 1) & -(uint64_t)JPROF_RECORD_ALIGN;
    uint64_t limit = size <= SMALL_RECORD ? JPROF_RING_SIZE : LARGE_LIMIT;
    uint64_t positions = atomic_load(&ring->positions), offset, padding;
    do {
        uint32_t head = (uint32_t)(positions >> 32), used = head - (uint32_t)positions;
        offset = head % JPROF_RING_SIZE;
        padding = offset + size > JPROF_RING_SIZE ? JPROF_RING_SIZE - offset : 0;
        if (used + padding + size > limit) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&ring->positions, &positions, positions + ((padding + size) << 32)));

    struct jprof_record *record = (struct jprof_record *)(ring->data + offset);
    if (padding != 0) {
        record->size = (uint32_t)padding;
        record->type = JPROF_PADDING;
        stamp(ring, record);
        record = (struct jprof_record *)ring->data;
    }
    record->size = (uint32_t)size;
    record->type = type;
    record->slot = slot;
    return record;
}

uint32_t jprof_backlog(uint16_t slot) {
    uint64_t positions = atomic_load(&ring_of(slot)->positions);
    return (uint32_t)(positions >> 32) - (uint32_t)positions;
}

void jprof_commit(struct jprof_record *record) {
    uint16_t slot = record->slot; // once it has its stamp, the record is the reader's
    stamp(ring_of(slot), record);
    if (jprof_backlog(slot) >= jprof_rings.wake_mark) {
        jprof_wake();
    }
}

void jprof_wake(void) {
    if (atomic_load(&jprof_rings.awake) == 0 && atomic_exchange(&jprof_rings.awake, 1) == 0) {
        syscall(SYS_futex, &jprof_rings.awake, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
}

// A wake that comes while the reader is busy ends its next sleep at once.
void jprof_sleep(int64_t nanoseconds, uint32_t bytes) {
    jprof_rings.wake_mark = bytes;
    for (uint16_t ring = 0; ring < jprof_rings.count; ring++) {
        if (jprof_backlog(ring) >= bytes) {
            nanoseconds = nanoseconds < SHORTEST_SLEEP ? nanoseconds : SHORTEST_SLEEP;
        }
    }
    struct timespec timeout = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    syscall(SYS_futex, &jprof_rings.awake, FUTEX_WAIT_PRIVATE, 0, &timeout, NULL, 0);
    jprof_rings.wake_mark = JPROF_WAKE_MARK;
    atomic_store(&jprof_rings.awake, 0);
}
