package jprof;

import java.lang.ref.WeakReference;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** A running total that any number of threads add to, without waiting for each other. */
public final class Counter extends Event {
    private static final int MOST_CELLS = 1024;
    /** A thread gets a cell after about so many additions, so memory follows use, and short threads take none. */
    private static final int ADDITIONS_TO_A_CELL = 256;

    private final LongAdder shared = new LongAdder();
    /** By the owner's id. An owner needs no atomic instruction, which would be most of the cost. */
    private volatile Cell[] cells = new Cell[1];

    @SuppressWarnings("serial")
    private static final class Cell extends AtomicLong {
        volatile WeakReference<Thread> owner;
        /** These keep two cells out of one cache line. */
        long a, b, c, d, e, f, g;

        /** The owner's id, under the counter's lock. */
        int id;

        boolean isFree() {
            Thread thread = owner.get();
            return thread == null || !thread.isAlive();
        }
    }

    Counter() {}

    /** Adds one. */
    public void increment() {
        add(1);
    }

    /**
     * Adds to the total.
     *
     * @param amount any
     */
    public void add(long amount) {
        Thread thread = Thread.currentThread();
        Cell[] all = cells;
        Cell cell = all[(int) LabelTable.idOf(thread) & all.length - 1];
        if (cell != null && cell.owner.get() == thread) {
            cell.lazySet(cell.get() + amount);
            return;
        }
        shared.add(amount);
        if (ThreadLocalRandom.current().nextInt(ADDITIONS_TO_A_CELL) == 0
                && (all.length < MOST_CELLS || cell == null || cell.isFree())) {
            claim(thread, (int) LabelTable.idOf(thread));
        }
    }

    /** A cell whose owner has ended passes on with its value. One whose owner lives makes the table grow. */
    private synchronized void claim(Thread thread, int id) {
        Cell[] all = cells;
        Cell cell = all[id & all.length - 1];
        if (cell == null || cell.isFree()) {
            cell = cell != null ? cell : new Cell();
            cell.id = id;
            cell.owner = new WeakReference<>(thread);
            all = all.clone();
            all[id & all.length - 1] = cell;
        } else if (all.length < MOST_CELLS) {
            all = new Cell[2 * all.length];
            for (Cell old : cells) {
                if (old != null) {
                    all[old.id & all.length - 1] = old;
                }
            }
        }
        cells = all;
    }

    @Override
    public double value() {
        long total = shared.sum();
        for (Cell cell : cells) {
            total += cell != null ? cell.get() : 0;
        }
        return total;
    }

    @Override
    boolean isLevel() {
        return false;
    }
}
