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
    private static final int LONGEST_BY_WORDS = 20;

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

    void write(ByteBuffer to, int address, String text, int size) {
        if (size > LONGEST_BY_WORDS) {
            writeInBulk(to, address, text, size);
        } else if (size >= 4) {
            writeWord(to, address, text, 0);
            writeWord(to, address, text, size - 4); // it may overlap another
            for (int i = 4; i < size - 4; i += 4) {
                writeWord(to, address, text, i);
            }
        } else {
            for (int i = 0; i < size; i++) {
                to.putChar(address + 2 * i, text.charAt(i));
            }
        }
    }

    private static void writeWord(ByteBuffer to, int address, String text, int i) {
        to.putLong(address + 2 * i, text.charAt(i) | (long) text.charAt(i + 1) << 16 | (long) text.charAt(i + 2) << 32
                | (long) text.charAt(i + 3) << 48);
    }

    /** The cast is for Java 8, if a later compiler builds this. */
    @SuppressWarnings("cast")
    private void writeInBulk(ByteBuffer to, int address, String text, int size) {
        if (scratch == null || scratch.length < size) {
            chars = to.asCharBuffer();
            scratch = new char[size + 16];
        }
        text.getChars(0, size, scratch, 0);
        ((Buffer) chars).position(address / 2);
        chars.put(scratch, 0, size);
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
