// A library for Plugins.java, which is built several times. NAME is a function that it does not export.
// Builds with another SHIFT have other instructions.
#include <stdint.h>

#ifndef SHIFT
#define SHIFT 13
#endif

static volatile uint64_t sink;

__attribute__((noinline)) static void NAME(int steps) {
    uint64_t x = sink | 1;
    for (int i = 0; i < steps; i++) {
        x ^= x << SHIFT;
        x ^= x >> (SHIFT / 2);
    }
    sink = x;
}

void run(int steps) {
    NAME(steps);
    sink++;
}
