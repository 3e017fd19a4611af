package jprof;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Finds a thread's labels by its id, so that they follow a virtual thread from carrier to carrier. The agent has
 * memory of the same shape (internal/injvm/capture/labels.c), which a signal handler can read and no collector moves.
 *
 * <p>A thread has one possible place in each level, and takes the first whose owner has ended. So nothing is ever
 * released, and the levels in use follow the number of threads that are alive at once.
 */
final class LabelTable {
    private static final int LEVELS = 40;
    private static final int FIRST_SIZE = 1 << 10;
    private static final int DOUBLINGS = 7;

    private static final Level FIRST = new Level(0);
    private static final ThreadLabels[] FIRST_PLACES = FIRST.places;

    private static final Object[] LOCKS = new Object[64];

    static {
        for (int i = 0; i < LOCKS.length; i++) {
            LOCKS[i] = new Object();
        }
    }

    private LabelTable() {}

    private static Object lockOf(int place) {
        return LOCKS[place % LOCKS.length];
    }

    /** One level's places. */
    static final class Level {
        final int number;
        /** A thread reads its own place without a lock. */
        final ThreadLabels[] places;
        volatile Level next;
        private volatile ByteBuffer memory;

        Level(int number) {
            this.number = number;
            places = new ThreadLabels[FIRST_SIZE << Math.min(number, DOUBLINGS)];
        }

        int placeOf(long id) {
            return (int) id & places.length - 1;
        }

        synchronized Level grow() {
            if (next == null && number + 1 < LEVELS) {
                next = new Level(number + 1);
            }
            return next;
        }

        /** Threads that race here get the same memory. */
        ByteBuffer memory() {
            if (memory == null) {
                ByteBuffer given = Agent.level(Agent.copy, number);
                memory = given == null ? null : given.order(ByteOrder.LITTLE_ENDIAN);
            }
            return memory;
        }
    }

    @SuppressWarnings("deprecation") // its successor came with Java 19
    static long idOf(Thread thread) {
        return thread.getId();
    }

    static ThreadLabels of(Thread thread) {
        long id = idOf(thread);
        ThreadLabels labels = FIRST_PLACES[(int) id & FIRST_SIZE - 1];
        return labels != null && labels.id == id && labels.get() == thread ? labels : search(thread, id);
    }

    private static ThreadLabels search(Thread thread, long id) {
        for (Level level = FIRST; level != null; level = level.next) {
            ThreadLabels labels = level.places[level.placeOf(id)];
            if (labels != null && labels.id == id && labels.get() == thread) {
                return labels;
            }
        }
        return add(thread, id);
    }

    private static ThreadLabels add(Thread thread, long id) {
        for (Level level = FIRST; level != null; level = level.next != null ? level.next : level.grow()) {
            int place = level.placeOf(id);
            synchronized (lockOf(place)) {
                if (level.places[place] == null || level.places[place].hasEnded()) {
                    return level.places[place] = new ThreadLabels(thread, id, level);
                }
            }
        }
        return new ThreadLabels(thread, id, null);
    }

    /** Shows the agent the scopes that were opened before it came. */
    static void publish() {
        for (Level level = FIRST; level != null; level = level.next) {
            for (int place = 0; place < level.places.length; place++) {
                synchronized (lockOf(place)) {
                    if (level.places[place] != null) {
                        level.places[place].publish(false);
                    }
                }
            }
        }
    }
}
