// The labels that the Java API gives to threads. api/jprof/LabelTable.java writes this memory, and explains its shape.
#include "capture.h"

#include <string.h>
#include <sys/mman.h>

enum {
    LEVELS = 40,
    FIRST_SIZE = 1 << 10,
    DOUBLINGS = 7,
    MOST_LABELS = 16,
    SHORT_TEXT = 56
};

struct label {
    _Atomic uint64_t owner; // this and the count are set in a thread's first label only
    _Atomic uint32_t count;
    _Atomic uint32_t state;    // 0, or the sizes of key and value in a byte each, under a count of changes
    uint16_t text[SHORT_TEXT]; // the key, and the value if that fits too
};

// These follow a level's labels, in the same order. Most are never touched.
struct long_label {
    uint16_t value[256];
};

// Never unmapped, since a signal may arrive at any time.
static struct label *_Atomic tables[JPROF_API_COPIES][LEVELS];

static size_t places(int level) {
    return (size_t)FIRST_SIZE << (level < DOUBLINGS ? level : DOUBLINGS);
}

static size_t level_size(int level) {
    return places(level) * MOST_LABELS * (sizeof(struct label) + sizeof(struct long_label));
}

void *jprof_label_level(uint32_t copy, int level, size_t *size) {
    if (copy >= JPROF_API_COPIES || level < 0 || level >= LEVELS) {
        return NULL;
    }
    for (int i = 0; i <= level; i++) {
        if (tables[copy][i] == NULL) {
            void *memory =
                mmap(NULL, level_size(i), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
            if (memory == MAP_FAILED) {
                return NULL;
            }
            madvise(memory, level_size(i), MADV_NOHUGEPAGE);
            tables[copy][i] = memory;
        }
    }
    if (jprof_label_tables <= copy) {
        jprof_label_tables = copy + 1;
    }
    *size = level_size(level);
    return tables[copy][level];
}

void jprof_clear_labels(uint32_t copy) {
    for (int level = 0; level < LEVELS && tables[copy][level] != NULL; level++) {
        madvise(tables[copy][level], level_size(level), MADV_DONTNEED);
    }
}

// Returns the bytes that the label takes. One that changes meanwhile is left out.
static uint32_t copy_label(const struct label *label, const struct long_label *spill, char *to, uint32_t room) {
    uint32_t state = label->state, key = state & 0xff, value = state >> 8 & 0xff, size = 2 * (1 + key + value);
    if (key == 0 || value == 0 || key > SHORT_TEXT || size > room) {
        return 0;
    }
    if (to != NULL) {
        to[0] = (char)key, to[1] = (char)value;
        memcpy(to + 2, label->text, 2 * key);
        memcpy(to + 2 + 2 * key, key + value <= SHORT_TEXT ? label->text + key : spill->value, 2 * value);
        atomic_thread_fence(memory_order_acquire);
    }
    return label->state == state ? size : 0;
}

uint32_t jprof_copy_labels(uint64_t thread, char *to, uint32_t room) {
    uint32_t used = 0;
    for (uint32_t copy = 0; thread != 0 && copy < jprof_label_tables; copy++) {
        for (int level = 0; level < LEVELS && tables[copy][level] != NULL; level++) {
            const struct label *labels = tables[copy][level];
            const struct long_label *spills = (const void *)(labels + MOST_LABELS * places(level));
            size_t first = thread & (places(level) - 1);
            if (labels[first].owner != thread) {
                continue;
            }
            for (uint32_t i = 0; i < labels[first].count && i < MOST_LABELS; i++) {
                size_t at = first + i * places(level);
                used += copy_label(&labels[at], &spills[at], to != NULL ? to + used : NULL, room - used);
            }
            break;
        }
    }
    return used;
}
