package jprof;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** One thread's labels. Only that thread changes them. */
final class ThreadLabels extends WeakReference<Thread> {
    private static final int MOST = 16;

    final long id;
    /** The thread's innermost region. */
    Region.Visit visit;
    /** The agent's memory, once the thread itself keeps it up to date. */
    ByteBuffer memory;

    private final LabelTable.Level level;
    private Label first;
    private int count;
    /** Set when no other thread may publish these labels any more. */
    private boolean settled;

    ThreadLabels(Thread thread, long id, LabelTable.Level level) {
        super(thread);
        this.id = id;
        this.level = level;
    }

    Label find(String key) {
        for (Label label = first; label != null; label = label.next) {
            if (label.key == key) {
                return label;
            }
        }
        return findEqual(Objects.requireNonNull(key, "a label needs a key"));
    }

    private Label findEqual(String key) {
        Label free = null;
        for (Label label = first; label != null; label = label.next) {
            if (label.key.equals(key)) {
                return label;
            }
            free = label.scopes == 0 ? label : free;
        }
        if (count < MOST && level != null) {
            free = first = new Label(this, key, address(count++), first);
            if (memory != null) {
                memory.putInt(address(0) + Label.COUNT, count);
            }
        } else if (free == null) {
            return new Label(new ThreadLabels(null, 0, null), key, 0, null); // which nobody sees
        }
        free.rename(key);
        return free;
    }

    /** The labels with one number lie together, so that the pages of those that no thread uses stay untouched. */
    private int address(int number) {
        return (number * level.places.length() + level.placeOf(id)) * Label.SIZE;
    }

    /** Starts to keep the agent's memory up to date, if the agent has come. */
    void connect() {
        if (Agent.present && !settled) {
            publish(true);
        }
    }

    /**
     * Another thread may do this until the owner has. The owner changes a label first and looks for the agent
     * afterwards, so one of the two publishes that change.
     */
    synchronized void publish(boolean byOwner) {
        Thread thread = get();
        ByteBuffer to = settled || thread == null || level == null ? null : level.memory();
        if (to != null) {
            to.putInt(address(0) + Label.COUNT, 0);
            for (Label label = first; label != null; label = label.next) {
                label.writeAll(to);
            }
            to.putLong(address(0) + Label.OWNER, Agent.id(thread));
            to.putInt(address(0) + Label.COUNT, count);
        }
        if (byOwner) {
            settled = true;
            memory = to;
        }
    }

    /** Gives up the place in the table if the thread has ended. */
    boolean retire() {
        Thread thread = get();
        if (thread != null && thread.isAlive()) {
            return false;
        }
        synchronized (this) {
            settled = true;
        }
        return true;
    }

    Labels copy() {
        List<String> pairs = new ArrayList<>();
        for (Label label = first; label != null; label = label.next) {
            if (label.value() != null) {
                pairs.add(label.key);
                pairs.add(label.value());
            }
        }
        return new Labels(pairs.toArray(new String[0]));
    }
}
