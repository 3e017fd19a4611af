package jprof;

import java.util.concurrent.atomic.LongAdder;

/** A running total that any number of threads add to, without waiting for each other. */
public final class Counter extends Event {
    private final LongAdder total = new LongAdder();

    Counter() {}

    /** Adds one. */
    public void increment() {
        total.add(1);
    }

    /**
     * Adds to the total.
     *
     * @param amount any
     */
    public void add(long amount) {
        total.add(amount);
    }

    @Override
    public double value() {
        return total.sum();
    }

    @Override
    boolean isLevel() {
        return false;
    }
}
