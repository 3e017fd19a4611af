package jprof;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.DoubleAdder;

/**
 * The distribution of a series of values, such as latencies. It keeps a histogram, so its memory does not grow with
 * their number. The least and the greatest value are exact. Others keep their leading 11 bits: they are within 0.1%,
 * and whole numbers up to 2,048 are exact.
 */
public final class Recorder extends Event {
    /** Each doubling, from 2^-64 to 2^64, has a page of buckets. Both signs together take at most 2 MiB. */
    private static final int BITS = 10;
    private static final int PAGE = 1 << BITS;
    private static final int ZERO = 128 * PAGE;
    private static final int SHIFT = 52 - BITS;
    private static final long SMALLEST = Double.doubleToLongBits(0x1p-64) >> SHIFT;

    private final AtomicReferenceArray<AtomicLongArray> pages = new AtomicReferenceArray<>(2 * ZERO / PAGE);
    private final DoubleAdder sum = new DoubleAdder();
    private final AtomicLong least = new AtomicLong(Double.doubleToLongBits(Double.POSITIVE_INFINITY));
    private final AtomicLong greatest = new AtomicLong(Double.doubleToLongBits(Double.NEGATIVE_INFINITY));

    Recorder() {}

    /**
     * Adds a value to the series.
     *
     * @param value is left out if it is infinite or not a number
     */
    public void record(double value) {
        if (!Double.isFinite(value)) {
            return;
        }
        widen(least, value, -1);
        widen(greatest, value, 1);
        sum.add(value);
        int distance = (int) Math.max(Math.min((Double.doubleToLongBits(Math.abs(value)) >> SHIFT) - SMALLEST, ZERO - 1), 0);
        int bucket = value < 0 ? ZERO - distance : ZERO + distance;
        if (pages.get(bucket / PAGE) == null) {
            pages.compareAndSet(bucket / PAGE, null, new AtomicLongArray(PAGE));
        }
        pages.get(bucket / PAGE).incrementAndGet(bucket % PAGE);
    }

    private static void widen(AtomicLong bound, double value, int direction) {
        for (long old = bound.get(); direction * value > direction * Double.longBitsToDouble(old); old = bound.get()) {
            bound.compareAndSet(old, Double.doubleToLongBits(value));
        }
    }

    /**
     * Counts the values.
     *
     * @return their number
     */
    @Override
    public double value() {
        long count = 0;
        for (int p = 0; p < pages.length(); p++) {
            AtomicLongArray page = pages.get(p);
            for (int i = 0; page != null && i < PAGE; i++) {
                count += page.get(i);
            }
        }
        return count;
    }

    /**
     * Finds the least value that a part of all values does not exceed.
     *
     * @param part from 0 to 1; 0.5 gives the median
     * @return not a number if there are no values
     */
    public double quantile(double part) {
        double count = value(), rank = Math.ceil(part * count);
        double min = Double.longBitsToDouble(least.get()), max = Double.longBitsToDouble(greatest.get());
        if (count == 0 || rank <= 1 || rank >= count) {
            return count == 0 ? Double.NaN : rank <= 1 ? min : max;
        }
        for (int p = 0; p < pages.length(); p++) {
            AtomicLongArray page = pages.get(p);
            for (int i = 0; page != null && i < PAGE; i++) {
                if ((rank -= page.get(i)) <= 0) {
                    int distance = p * PAGE + i - ZERO;
                    double value = Integer.signum(distance) * Double.longBitsToDouble(Math.abs(distance) + SMALLEST << SHIFT);
                    return Math.max(min, Math.min(value, max));
                }
            }
        }
        return max;
    }

    @Override
    boolean isLevel() {
        return false;
    }

    @Override
    void read(Readings to, String name, String description) {
        to.explainParts(name, ":MED");
        to.total(name + ":CNT", "", description, value());
        to.total(name + ":SUM", "", description, sum.sum());
        String[] quartiles = {":MIN", ":Q1", ":MED", ":Q3", ":MAX"};
        for (int i = 0; i < quartiles.length; i++) {
            if (to.wants(name + quartiles[i])) {
                double value = quantile(i / 4.0);
                to.add(name + quartiles[i], "", description, true, value, Double.isNaN(value) ? "nothing has been recorded" : "");
            }
        }
    }
}
