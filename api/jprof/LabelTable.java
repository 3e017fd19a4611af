package jprof;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Finds a thread's labels by its id, so that they follow a virtual thread from carrier to carrier. The agent has
 * memory of the same shape (internal/capture/labels.c), which a signal handler can read and no collector moves.
 *
 * <p>A thread has one possible place in each level, and takes the first whose owner has ended. So nothing is ever
 * released, and the levels in use follow the number of threads that are alive at once.
 */
final class LabelTable {
    private static final int LEVELS = 24;
    private static final int FIRST_SIZE = 1 << 10;
    private static final int DOUBLINGS = 8;

    private static final Level FIRST = new Level(0);

    private LabelTable() {}

    /** One level's places. */
    static final class Level {
        final int number;
        final AtomicReferenceArray<ThreadLabels> places;
        volatile Level next;
        private volatile ByteBuffer memory;

        Level(int number) {
            this.number = number;
            places = new AtomicReferenceArray<>(FIRST_SIZE << Math.min(number, DOUBLINGS));
        }

        int placeOf(long id) {
            return (int) id & places.length() - 1;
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
    static ThreadLabels of(Thread thread) {
        long id = thread.getId();
        for (Level level = FIRST; level != null; level = level.next) {
            ThreadLabels labels = level.places.get(level.placeOf(id));
            if (labels != null && labels.id == id && labels.get() == thread) {
                return labels;
            }
        }
        return add(thread, id);
    }

    private static ThreadLabels add(Thread thread, long id) {
        for (Level level = FIRST; level != null; level = level.next != null ? level.next : level.grow()) {
            int place = level.placeOf(id);
            ThreadLabels old = level.places.get(place);
            if (old == null || old.retire()) {
                ThreadLabels labels = new ThreadLabels(thread, id, level);
                if (level.places.compareAndSet(place, old, labels)) {
                    return labels;
                }
            }
        }
        return new ThreadLabels(thread, id, null);
    }

    /** Shows the agent the scopes that were opened before it came. */
    static void publish() {
        for (Level level = FIRST; level != null; level = level.next) {
            for (int place = 0; place < level.places.length(); place++) {
                ThreadLabels labels = level.places.get(place);
                if (labels != null) {
                    labels.publish(false);
                }
            }
        }
    }
}
