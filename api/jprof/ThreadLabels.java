package jprof;

import java.lang.ref.WeakReference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** One thread's labels. Only that thread changes them. */
final class ThreadLabels extends WeakReference<Thread> {
    private static final int MOST = 16;

    final long id;
    /** The thread's innermost region. */
    Region.Visit visit;
    /**
     * The agent's memory, once the thread itself keeps it up to date. The compiler does not know that a signal handler
     * reads it, but drops no store across the read of a volatile field.
     */
    volatile ByteBuffer memory;

    private final LabelTable.Level level;
    private CharBuffer chars;
    private char[] scratch;
    private Label first;
    private int count;
    /** Set once the thread has published its labels itself. */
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
            int longAddress = MOST * level.places.length * Label.SIZE + index(count) * Label.LONG_SIZE;
            free = first = new Label(this, key, address(count++), longAddress, first);
            if (memory != null) {
                memory.putInt(address(0) + Label.COUNT, count);
            }
        } else if (free == null) {
            return new Label(new ThreadLabels(null, 0, null), key, 0, 0, null); // which nobody sees
        }
        free.rename(key);
        return free;
    }

    /** The labels with one number lie together, so that the pages of those that no thread uses stay untouched. */
    private int index(int number) {
        return number * level.places.length + level.placeOf(id);
    }

    private int address(int number) {
        return index(number) * Label.SIZE;
    }

    /**
     * Copies a text: a short one in words of four chars, which may overlap. It is written out so that it has over 325
     * bytes of code, which HotSpot never inlines. Its callers then stay small enough to be inlined, and a scope takes
     * no memory.
     */
    @SuppressWarnings("cast") // Java 8 needs it, if a later compiler builds this
    void write(ByteBuffer to, int at, String text, int size) {
        if (size > 16) {
            if (scratch == null || scratch.length < size) {
                chars = to.asCharBuffer();
                scratch = new char[size + 16];
            }
            text.getChars(0, size, scratch, 0);
            ((Buffer) chars).position(at / 2);
            chars.put(scratch, 0, size);
        } else if (size >= 4) {
            int end = at + 2 * size;
            to.putLong(at, text.charAt(0) | (long) text.charAt(1) << 16
                    | (long) text.charAt(2) << 32 | (long) text.charAt(3) << 48);
            to.putLong(end - 8, text.charAt(size - 4) | (long) text.charAt(size - 3) << 16
                    | (long) text.charAt(size - 2) << 32 | (long) text.charAt(size - 1) << 48);
            if (size > 8) {
                to.putLong(at + 8, text.charAt(4) | (long) text.charAt(5) << 16
                        | (long) text.charAt(6) << 32 | (long) text.charAt(7) << 48);
            }
            if (size > 12) {
                to.putLong(at + 16, text.charAt(8) | (long) text.charAt(9) << 16
                        | (long) text.charAt(10) << 32 | (long) text.charAt(11) << 48);
            }
        } else {
            for (int i = 0; i < size; i++) {
                to.putChar(at + 2 * i, text.charAt(i));
            }
        }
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

    boolean hasEnded() {
        Thread thread = get();
        return thread == null || !thread.isAlive();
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
