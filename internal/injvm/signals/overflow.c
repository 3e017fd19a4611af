// Samples on the overflow of perf's counters. Each thread has an event for each counter, whose ring gives its count.
#include "signals.h"

#include <linux/perf_event.h>
#include <stdlib.h>

enum {
    WINDOW = 64 // samples between two looks at their rate
};

struct jprof_counters jprof_counters;

struct counting {
    struct jprof_perf_ring ring;
    int64_t period;  // what a sample stands for
    int64_t charged; // the event's count up to which samples account for it
    bool steady;     // the event has that period, and not a first one
};

// By counter and slot. Few recordings need them, and they take address space.
static struct counting *countings[JPROF_MAX_COUNTERS];

bool jprof_reserve_counter(uint32_t i) {
    if (countings[i] == NULL) {
        countings[i] = calloc(JPROF_MAX_THREADS, sizeof(struct counting));
    }
    return countings[i] != NULL;
}

static void begin(uint32_t i, uint16_t slot, int64_t first, int64_t period) {
    struct jprof_counter *counter = &jprof_counters.counter[i];
    struct counting *c = &countings[i][slot];
    *c = (struct counting){.ring = c->ring, .period = period, .charged = first - period, .steady = first == period};
    if (!jprof_perf_open(&c->ring, counter->attr, slot, first)) {
        counter->refused++;
    }
}

static int64_t period_now(const struct jprof_counter *counter) {
    return counter->periods[counter->step];
}

void jprof_start_counters(uint16_t slot) {
    for (uint32_t i = 0; i < jprof_counters.count; i++) {
        int64_t period = period_now(&jprof_counters.counter[i]);
        begin(i, slot, jprof_first_period(period), period);
    }
}

void jprof_stop_counters(uint16_t slot) {
    for (uint32_t i = 0; i < jprof_counters.count; i++) {
        jprof_perf_close(&countings[i][slot].ring);
    }
}

// Gives what the event has counted from the last call to its latest overflow. One signal may follow many of those.
// An event that takes turns with others on a hardware counter is scaled to the whole time.
static int64_t take(struct jprof_counter *counter, struct counting *c) {
    const struct record { // one of throttling has the same size
        struct perf_event_header header;
        int64_t count, enabled, running;
    } *record;
    uint64_t tail = c->ring.head;
    jprof_perf_advance(&c->ring);
    for (uint64_t at = c->ring.head; at >= tail + sizeof *record && c->ring.head - at < JPROF_PAGE;
         at -= sizeof *record) {
        record = (void *)(c->ring.pages + JPROF_PAGE + (at - sizeof *record) % JPROF_PAGE);
        if (record->header.type == PERF_RECORD_THROTTLE && record->header.size == sizeof *record) {
            counter->throttled = 1;
        }
        if (record->header.type == PERF_RECORD_SAMPLE && record->header.size == sizeof *record) {
            int64_t counted = record->count - c->charged;
            c->charged = record->count;
            return record->running > 0
                       ? (int64_t)((double)counted * ((double)record->enabled / (double)record->running))
                       : counted;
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

void jprof_sample_counters(uint16_t slot, void *context) {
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
