// Samples on the overflow of perf's counters. Each thread has an event for each counter, whose ring gives its count.
#include "signals.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

enum {
    TAG_MARK = 0x6a71,
    RING_SIZE = 2 * JPROF_PAGE,
    WINDOW = 64 // samples between two looks at their rate
};

struct jprof_counters jprof_counters;

struct counting {
    char *ring;
    int64_t period;  // what a sample stands for
    int64_t charged; // the event's count up to which samples account for it
    uint64_t head;
    bool steady; // the event has that period, and not a first one
};

static struct counting countings[JPROF_MAX_COUNTERS][JPROF_MAX_THREADS];
static _Atomic uint32_t generations[JPROF_MAX_THREADS];

static uint64_t tag_of(uint16_t slot) {
    return (uint64_t)TAG_MARK << 48 | (uint64_t)generations[slot] << 16 | slot;
}

bool jprof_is_overflow_tag(uint64_t tag) {
    return tag >> 48 == TAG_MARK;
}

struct jprof_watch *jprof_enter_overflow(uint64_t tag) {
    struct jprof_watch *watch = jprof_enter(jprof_tag((uint16_t)tag));
    if (watch != NULL && tag != tag_of((uint16_t)tag)) {
        jprof_unlock(watch);
        return NULL;
    }
    return watch;
}

static void end(struct counting *c) {
    if (c->ring != NULL) {
        munmap(c->ring, RING_SIZE);
        c->ring = NULL;
    }
}

// The ring is mapped for reading only, so the kernel writes over old records and loses no new one.
static void begin(uint32_t i, uint16_t slot, int64_t first, int64_t period) {
    struct jprof_counter *counter = &jprof_counters.counter[i];
    struct counting *c = &countings[i][slot];
    end(c);
    *c = (struct counting){.period = period, .charged = first - period, .steady = first == period};
    if (!jprof_perf_open(counter->attr, slot, first, tag_of(slot), RING_SIZE, PROT_READ, &c->ring)) {
        counter->refused++;
    }
}

static int64_t period_now(const struct jprof_counter *counter) {
    return counter->periods[counter->step];
}

// A trap that finds the lock taken returns at once, and its return may be the next event.
void jprof_overflow_watch(uint16_t slot) {
    sigset_t trap, old;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &trap, &old);
    jprof_lock(&jprof_watches[slot]);
    for (uint32_t i = 0; i < jprof_counters.count && jprof_threads.id[slot] != 0; i++) {
        int64_t period = period_now(&jprof_counters.counter[i]);
        begin(i, slot, jprof_first_period(period), period);
    }
    jprof_unlock(&jprof_watches[slot]);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

void jprof_overflow_unwatch(uint16_t slot) {
    for (uint32_t i = 0; i < jprof_counters.count; i++) {
        generations[slot]++;
        end(&countings[i][slot]);
    }
}

// Gives what the event has counted from the last call to its latest overflow. One trap may follow many of those.
static int64_t take(struct jprof_counter *counter, struct counting *c) {
    enum {
        RECORD = 16 // a header and the count; the records of throttling are multiples of it
    };
    if (c->ring == NULL) {
        return 0;
    }
    const struct perf_event_mmap_page *page = (void *)c->ring;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = c->head;
    c->head = head;
    for (uint64_t at = head; at >= tail + RECORD && head - at < JPROF_PAGE; at -= RECORD) {
        const struct perf_event_header *record = (void *)(c->ring + JPROF_PAGE + (at - RECORD) % JPROF_PAGE);
        if (record->type == PERF_RECORD_THROTTLE && record->size == 2 * RECORD) {
            counter->throttled = 1;
        }
        if (record->type == PERF_RECORD_SAMPLE && record->size == RECORD) {
            int64_t before = c->charged;
            c->charged = *(const int64_t *)(record + 1);
            return c->charged - before;
        }
    }
    return 0;
}

// All threads share a period, which doubles while samples come too fast. Go halves it.
static void pace(struct jprof_counter *counter) {
    if (++counter->taken % WINDOW == 0) {
        int64_t now = jprof_now();
        uint32_t step = counter->step;
        if (now - atomic_exchange(&counter->since, now) < WINDOW * jprof_counters.spacing &&
            step + 1 < counter->steps) {
            counter->step = step + 1;
        }
    }
}

void jprof_overflow_sample(uint16_t slot, void *context) {
    for (uint32_t i = 0; i < jprof_counters.count; i++) {
        struct jprof_counter *counter = &jprof_counters.counter[i];
        struct counting *c = &countings[i][slot];
        struct jprof_charge charge = {.event = (uint8_t)(JPROF_COUNTER + i), .weight = take(counter, c)};
        if (charge.weight <= 0) {
            continue;
        }
        jprof_capture_self(slot, charge, context, NULL);
        take(counter, c); // these are the handler's own
        pace(counter);
        int64_t period = period_now(counter);
        if (period != c->period) {
            // This sample stands for half of its period ahead. A random phase after that keeps the total true even
            // if the thread counts no more.
            begin(i, slot, c->period / 2 + jprof_first_period(period), period);
        } else if (!c->steady) {
            begin(i, slot, period, period);
        }
    }
}
